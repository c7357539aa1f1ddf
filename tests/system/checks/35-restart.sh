# shellcheck shell=bash disable=SC2154
kept() { systemctl show --value -p NFileDescriptorStore slotcommd; }

crash() {
    local old
    old=$(main_pid)
    kill -KILL "$old"
    eventually fails says "\"pid\": $old," slotcomm status --json
}

says "keeps everything" slotcomm doctor
as 1001 slotcomm put --everyone dataset data
as 1001 slotcomm put secret data
offer 1001 data
before=$(kept)

# One rank is stopped for a while, so that the job is surely running at both restarts.
as 1001 slotcomm run -n 2 heat restarted.ppm &
job=$!
eventually says running slotcomm groups
rank=$(slotcomm sessions --json | grep -oE '"pid": [0-9]+' | grep -owFf <(pgrep -x heat) | tail -n 1)
kill -STOP "$rank"
eventually says waiting slotcomm waits
slotcomm waits
systemctl restart slotcommd
says running slotcomm groups
crash
says running slotcomm groups
kill -CONT "$rank"
wait "$job"
cmp picture.ppm restarted.ppm
eventually says "$before" kept

as 1002 share-file fetch "$token" after-restart
cmp data after-restart
as 1002 slotcomm get --user 1001 dataset | cmp - data
says "no slot" fails as 1002 slotcomm get --user 1001 secret
slotcomm end "$(slotcomm sessions --json | grep -B2 "\"pid\": $offerer," | grep -oP '"id": \K\d+')"
fails as 1002 share-file fetch "$token" after-end
kill "$offerer" || true

systemctl stop slotcommd
eventually says 'persistent slot "secret"' journalctl SLOTCOMM_UID=1001
says "[]" slotcomm names --json
slotcomm put lasting data
