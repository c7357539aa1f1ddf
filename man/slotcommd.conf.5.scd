slotcommd.conf(5)

# NAME

slotcommd.conf - settings of slotcommd

# DESCRIPTION

_/etc/slotcomm/slotcommd.conf_ holds lines of _key_ = _value_. A comment begins
with # or ; at the start of a line or after a space. Every setting has a default,
which an empty value selects too, and is also an option of *slotcommd*(8).

A size is a number of bytes or has a unit: 4G and 4 GiB are powers of 1024, 4 GB
is one of 1000. 50% is a share of the node's memory.

SIGHUP applies the limits, the keys, *peer-ports* and *log-level*. The rest takes a restart.

# SETTINGS

*socket*
	Where programs connect, unless systemd passes the socket.

*listen*
	Serve other nodes too: at a host name or address, at an interface (ib0), or
	at this node's address in a subnet (10.0.0.0/16). A final :_port_ overrides
	*port*. Default: serve this node only.

*port*
	The TCP port of links between daemons; 0 picks a free one. Default: 7117.

*fabric-port*
	The fabric endpoint's port; 0 picks a free one. Default: auto, which is 7118
	if the link's port is 7117 and else a free one.

*key-file*
	The cluster key, from *slotcomm keygen*. It must belong to the daemon's user
	and have mode 0600 or 0400. Default: _/etc/slotcomm/cluster.key_.

*second-key-file*
	Another key that is accepted and tried, during a rotation.

*provider*
	The libfabric provider, which must be the same on all nodes. Default: verbs
	if it works, else tcp. tcp is the native provider from libfabric 2.0 on, and
	tcp;ofi_rxm before; write tcp;ofi_rxm where nodes have both versions.

*small-ops*
	What carries small operations: link or fabric. Default: auto, which is the
	link with the tcp provider and else the fabric. With tcp, the link then
	carries bulk data too.

*assist*
	Whether the daemon takes a share of copies and accumulates of 256 KiB or
	more between slots of its node: always (for a daemon with a core of its
	own) or never. Default: auto, which is while it may use as many cores as
	the node has runnable threads.

*peer-timeout-ms*
	How long another daemon may be silent before it counts as lost, from 100
	to 600000. Give all nodes the same. Default: 3500.

*peer-ports*
	Where a user can have the daemon call. With usual, the default, that is port
	7117, the daemon's own port, and the address in a token that was made under
	the cluster key. Set any if daemons that serve several users have different
	fixed ports.

*log-level*
	error, warning or info. Default: info.

# LIMITS

Each has a setting for any one user and one for all users together. Lowering a
limit takes nothing away; it refuses what comes next.

*max-user-bytes*, *max-node-bytes*
	Memory in slots, with their rounding and bookkeeping. Default: 75% and 90%.

*max-user-slots*, *max-node-slots*
	Default: 1000000 and 2000000.

*max-user-sessions*, *max-node-sessions*
	Default: 4096 and 8192. Root may pass the node's limit.

*max-user-handles*, *max-node-handles*
	Handles, tokens and memberships of groups. Default: 4000000 and 8000000.

*max-user-mappings*, *max-node-mappings*
	The daemon's mappings, of which a slot above 1 MiB or an adopted one takes
	two, and a membership of a group one.
	Default: 50% and 60% of vm.max_map_count.

# EXAMPLE

```
listen = 10.0.0.0/16
max-user-bytes = 64 GiB
```

# SEE ALSO

*slotcommd*(8), *slotcomm*(1)
