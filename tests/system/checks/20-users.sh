# shellcheck shell=bash disable=SC2154
fed=$(systemctl show --value -p WatchdogTimestampMonotonic slotcommd)
offer 1001 data
says "3.0 MiB" as 1001 slotcomm slots
says "3.0 MiB" slotcomm slots
says "[]" as 1002 slotcomm slots --json
as 1002 slotcomm sessions --json >seen
fails grep '"user": 1001' seen
as 1002 share-file fetch "$token" by-token
cmp data by-token
kill "$offerer"

configure "max-user-bytes = 2 MiB"
systemctl reload slotcommd
eventually says "2.0 MiB" slotcomm quotas
says max-user-bytes fails as 1002 share-file offer data
eventually says max-user-bytes journalctl -p warning SLOTCOMM_UID=1002
configure "max-user-byte = 4G"
fails systemctl reload slotcommd
says "2.0 MiB" slotcomm quotas
eventually fails says "$fed" systemctl show -p WatchdogTimestampMonotonic slotcommd
