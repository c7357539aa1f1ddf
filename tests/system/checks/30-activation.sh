# shellcheck shell=bash disable=SC2154
configure "colour = blue"
systemctl stop slotcommd
says "see its log" fails as 1001 slotcomm status
eventually says "slotcommd.conf:1" journalctl -u slotcommd

configure ""
systemctl stop slotcommd
fails systemctl is-active --quiet slotcommd
as 1001 slotcomm run -n 2 heat picture.ppm
says active systemctl is-active slotcommd

old=$(main_pid)
kill -KILL "$old"
eventually as 1001 slotcomm status
[[ $(main_pid) != "$old" ]]
