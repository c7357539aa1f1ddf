slotcomm(1)

# NAME

slotcomm - start slotcomm jobs and inspect the node's daemon

# SYNOPSIS

*slotcomm* _command_ [_option_...] [_argument_...]

# COMMANDS

*run* *-n* _ranks_ [*--nodes* _count_] [*--keep-going*] _program_ [_argument_...]
	Start _ranks_ copies of _program_ on this machine as one group, on the running
	daemon or else a private one. *--nodes* spreads them over _count_ private
	daemons that talk on loopback. After a rank fails the others are ended,
	unless *--keep-going* is given. The exit status is the first failing rank's.

*put* [*--group* _group_ | *--everyone*] [*--writable*] _name_ _file_
	Store _file_, or *-* for standard input, as a persistent slot, in place of
	any of that name. If it fails, the old contents stay. The options let a Unix
	group or all users read it, or write it too.

*get* [*--user* _user_] [_host_/]_name_ [_file_]
	Write a named slot to _file_ or standard output: _user_'s, else your own,
	else the one that root shares with you.

*rm* [*--user* _user_] _name_...
	Remove names, and the persistent slots behind them. Only root can remove
	another user's.

*status*
	Show the daemon's version, address and provider, and what it holds.

*sessions*, *slots*, *groups*
	List your connected processes, your slots, or your groups that have a rank
	on this node. Root sees everyone's.

*names*, *locks*
	List your named slots, or who holds and awaits locks on this node's slots.

*waits*
	Show which rank sleeps in which call for whom, and mark the ranks of this
	node that hold others up.

*top*
	Show the transfers a second of each session and peer.

*ping* _host_
	Measure the latency and bandwidth of transfers to another node.

*end* _session_
	End a session of yours, as if its process had died. Root can end any.

*peers*
	List the daemons that this node's is linked to.

*quotas*
	Show your use and the node's, beside the limits.

*metrics*
	Print the daemon's figures in Prometheus's text format.

*doctor* [_host_...]
	Check the daemon, its provider, key and limits, the link to each _host_, and
	the fabric's way to every peer. Each fault comes with its fix.

*keygen* _file_
	Write a new cluster key, with mode 0600. It never overwrites a file.

# OPTIONS

*--json*
	For the listings, *top*, *ping* and *doctor*: print JSON, in plain bytes and
	seconds.

*--help*, *--version*
	Describe the command, or print the version.

# ENVIRONMENT

*SLOTCOMM_SOCKET*
	The daemon's socket. Default: the user's own daemon, else the system's.

# EXIT STATUS

0 on success, 1 on failure or a failed check, 2 for a wrong command line.

# SEE ALSO

*slotcomm*(7), *slotcommd*(8), *slotcommd.conf*(5)
