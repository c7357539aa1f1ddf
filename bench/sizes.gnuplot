# gnuplot -c sizes.gnuplot FIGURES LAYOUTS OURS   Prints an SVG, with a row for each layout.
cases = "put_8 ping_pong_8 allreduce_8"
titles = "'put and flush' ping-pong allreduce"
peers = "openmpi-4 openmpi-5 openmpi-5-ucx mpich-5-ucx mpich-5-ofi"
colours = "#e69f00 #d55e00 #cc79a7 #009e73 #56b4e9"
points(layout, library, name) = sprintf( \
    "< awk -F '[ =]' '$2 == \"%s\" && $3 == \"%s\" && $4 == \"%s\" { print $5, $6 / 1e6 }' '%s' | sort -g", \
    layout, library, name, ARG1)
# As in ratios.awk: across nodes this one's flush of a small put does not await the target.
comparable(layout, library, name) = layout[1:2] eq "1x" || library ne "mpich-5-ofi" || name ne "put_8"

set terminal svg size 960, 40 + 280 * words(ARG2) font "sans-serif,12" background "white"
set multiplot layout words(ARG2), words(cases) margins 0.07, 0.97, 0.2 / words(ARG2), \
    1 - 0.12 / words(ARG2) spacing 0.06, 0.11
set logscale
set xrange [8:2**24]
set xtics nomirror ("8 B" 8, "512 B" 512, "32 KiB" 2**15, "2 MiB" 2**21)
set ytics nomirror 10 format "%.0s %cs"
set encoding utf8
set micro
unset mytics
set border 3
set grid linetype 1 linecolor "#e0e0e0"
set key at screen 0.5, 0.005 center bottom vertical maxrows 1 samplen 2 reverse Left
do for [layout in ARG2] {
    do for [i = 1:words(cases)] {
        name = word(cases, i)
        set title layout . ": " . word(titles, i) offset 0, -0.7
        plot for [j = 1:words(peers)] points(layout, word(peers, j), name) \
                 using 1:($1 > 64 || comparable(layout, word(peers, j), name) ? $2 : NaN) \
                 with lines linecolor rgb word(colours, j) title word(peers, j), \
             points(layout, ARG3, name) with lines linewidth 2.5 linecolor "black" title ARG3
        unset key
    }
}
unset multiplot
