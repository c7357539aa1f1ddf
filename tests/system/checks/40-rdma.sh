# shellcheck shell=bash disable=SC2154
slotcomm keygen /etc/slotcomm/cluster.key
chown slotcomm /etc/slotcomm/cluster.key
configure "listen = 10.77.0.0/24"
systemctl restart slotcommd
says verbs slotcomm status
says 10.77.0.1:7117 slotcomm status

exec {second}< <(exec slotcommd --socket /run/second.sock --listen 10.77.0.2)
second_pid=$!
read -r <&"$second"
slotcomm doctor 10.77.0.2
says 10.77.0.2:7118 slotcomm peers
offer 1001 data
SLOTCOMM_SOCKET=/run/second.sock share-file fetch "$token" by-rdma
cmp data by-rdma

# A name outlasts the change of address above, and transfers between nodes a restart.
from_second() { SLOTCOMM_SOCKET=/run/second.sock "$@"; }
from_second slotcomm ping 10.77.0.1
touch busy
while [[ -e busy ]]; do from_second slotcomm get 10.77.0.1/lasting | cmp - data; done &
reader=$!
systemctl restart slotcommd
from_second share-file fetch "$token" after-rdma-restart
cmp data after-rdma-restart
rm busy
wait "$reader"
says "again" journalctl -u slotcommd -g "linked to 10.77.0.2"
kill "$offerer" "$second_pid"
