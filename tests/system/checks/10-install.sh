# shellcheck shell=bash disable=SC2154
dpkg -i /mnt/slotcomm.deb
says active systemctl is-active slotcommd
says enabled systemctl is-enabled slotcommd slotcommd.socket
says slotcomm ps -o user= -p "$(main_pid)"
says /run/slotcomm/slotcommd.sock as 1001 slotcomm status
says "this node only" slotcomm doctor

systemd-analyze security --threshold=25 slotcommd | tail -n 1
