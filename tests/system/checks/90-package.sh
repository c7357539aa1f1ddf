# shellcheck shell=bash disable=SC2154
offer 1001 data
old=$(main_pid)
socket=$(systemctl show --value -p InvocationID slotcommd.socket)
dpkg -i /mnt/slotcomm.deb
[[ $(main_pid) != "$old" ]]
says "$socket" systemctl show -p InvocationID slotcommd.socket
says 10.77.0.1:7117 slotcomm status
slotcomm get lasting | cmp - data
share-file fetch "$token" after-upgrade
cmp data after-upgrade
kill "$offerer"

dpkg --purge slotcomm
fails systemctl is-active --quiet slotcommd slotcommd.socket
[[ ! -e /run/slotcomm/slotcommd.sock && ! -e /etc/slotcomm/slotcommd.conf ]]
[[ -z $(find /etc/systemd -name 'slotcommd*') ]]
