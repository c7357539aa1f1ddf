# Reads lines of "RUN LAYOUT LIBRARY CASE MICROSECONDS". For each layout and case it prints the time
# of the library `ours` and the best peer's over it, from the run with the median ratio.
# `format` is text or markdown.

BEGIN {
    # They are shown but kept out of the means, because MPI does other work in them.
    unlike["get_busy_target"] = unlike["exchange_keys"] = 1
}

# Across nodes this one's flush returns sooner than a TCP round trip: it does not await the target.
$2 !~ /^1x/ && $3 == "mpich-5-ofi" && $4 == "put_8" { next }

$3 == ours {
    if (!($2 in known_layout))
        layouts[known_layout[$2] = ++layout_count] = $2
    if (!($4 in known_case))
        insert_case($4, $2 SUBSEP $1 == place ? known_case[previous] + 1 : case_count + 1)
    previous = $4
    place = $2 SUBSEP $1
    own[$1, $2, $4] = $5
    run_count = $1 > run_count ? $1 : run_count
}

$3 !~ /^slotcomm/ && (!(($1, $2, $4) in best) || $5 < best[$1, $2, $4]) {
    best[$1, $2, $4] = $5
    winner[$1, $2, $4] = $3
}

# A case that only a later layout has goes after the one that it follows there.
function insert_case(name, position,    i) {
    for (i = ++case_count; i > position; i--)
        known_case[cases[i] = cases[i - 1]] = i
    known_case[cases[position] = name] = position
}

function ratio(key) {
    return best[key] / own[key]
}

# Gives the key of the run with the median ratio, or "" if no run has both figures.
function median_run(layout, name,    run, key, sorted, count, i) {
    for (run = 1; run <= run_count; run++) {
        key = run SUBSEP layout SUBSEP name
        if (!(key in own && key in best))
            continue
        for (i = ++count; i > 1 && ratio(sorted[i - 1]) > ratio(key); i--)
            sorted[i] = sorted[i - 1]
        sorted[i] = key
    }
    return count ? sorted[int((count + 1) / 2)] : ""
}

function summarise(layout,    i, key, logs, count) {
    for (i = 1; i <= case_count; i++) {
        key = chosen[layout, i] = median_run(layout, cases[i])
        if (key == "" && (1, layout, cases[i]) in own)
            print layout, cases[i] ": no figure from the peers" > "/dev/stderr"
        if (key == "" || cases[i] in unlike)
            continue
        logs += log(ratio(key))
        if (!count++ || ratio(key) < lowest[layout]) {
            lowest[layout] = ratio(key)
            worst[layout] = cases[i]
        }
    }
    if (count)
        mean[layout] = exp(logs / count)
}

function print_text(layout,    i, key) {
    printf "%-20s%12s%12s%8s\n", layout, "ours, us", "peer, us", "ratio"
    for (i = 1; i <= case_count; i++)
        if ((key = chosen[layout, i]) != "")
            printf "%-20s%12.3f%12.3f%8.2f  %s\n", cases[i], own[key], best[key], ratio(key), winner[key]
    if (layout in mean)
        printf "%s: geometric mean %.2f, lowest %.2f (%s)\n", layout, mean[layout], lowest[layout], worst[layout]
}

function rounded(number) {
    if (number >= 999.5)
        return sprintf("%d,%03d", (number + 0.5) / 1000, (number + 0.5) % 1000)
    return sprintf(number < 1 ? "%.3f" : "%.3g", number)
}

function print_markdown(    i, j, key, head, rule, row, means, lows) {
    for (j = 1; j <= layout_count; j++) {
        head = head " " layouts[j] " µs | ratio |"
        rule = rule "--:|--:|"
        means = means sprintf(" | **%.2f** |", mean[layouts[j]])
        lows = lows sprintf(" | %.2f |", lowest[layouts[j]])
    }
    print "| Case |" head "\n|---|" rule
    for (i = 1; i <= case_count; i++) {
        row = "| `" cases[i] "` |"
        for (j = 1; j <= layout_count; j++) {
            key = chosen[layouts[j], i]
            row = row (key == "" ? " | |" : sprintf(" %s | %.2f |", rounded(own[key]), ratio(key)))
        }
        print row
    }
    print "| **Geometric mean** |" means "\n| Lowest |" lows
}

END {
    for (layout = 1; layout <= layout_count; layout++) {
        summarise(layouts[layout])
        if (format == "text")
            print_text(layouts[layout])
    }
    if (format == "markdown")
        print_markdown()
}
