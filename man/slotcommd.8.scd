slotcommd(8)

# NAME

slotcommd - the node's communication broker

# SYNOPSIS

*slotcommd* [*--config* _file_] [*--*_setting_ _value_]...

*slotcommd* *--check-config* [_file_]

# DESCRIPTION

*slotcommd* owns the node's slots and its libfabric endpoint. Programs reach it
over a Unix socket, which it takes from systemd if one is passed. It stays in
the foreground, prints "ready" once it serves, and logs to the journal or to
standard error. Without the *listen* setting it opens no network port.

It refuses the socket of a live daemon and replaces that of a dead one. Stopping
it ends all slots, the persistent ones too.

As a systemd service it keeps its state in the descriptor store, so a restart,
an upgrade or a crash keeps sessions, slots, tokens, names, groups and locks.
Clients and peers wait 5 seconds for the new daemon. After a crash, operations
that were under way fail with *SLOTCOMM_EUNKNOWN*.

# OPTIONS

*--config* _file_
	Read the settings from _file_. Otherwise the system's daemon, which is one
	started by root or by its socket unit and without *--socket*, reads
	_/etc/slotcomm/slotcommd.conf_ if that exists, and any other reads no file.

*--check-config* [_file_]
	Check the settings, and with *listen* the keys and the address. Print every
	setting's value and exit.

*--*_setting_ _value_
	Override any setting of *slotcommd.conf*(5), as in *--listen eth0*.

*--help*, *--version*
	List the options, or print the version.

# SIGNALS

*SIGHUP*
	Reload the limits, the log level and the keys. After an error the old ones
	stay.

*SIGTERM*, *SIGINT*
	End. The service first finishes the transfers that are under way. Clients get
	an error unless systemd starts it again.

# FILES

_/run/slotcomm/slotcommd.sock_
	The system's socket.

_$XDG_RUNTIME_DIR/slotcommd.sock_, else _/tmp/slotcommd-UID.sock_
	The socket of a user's own daemon.

# EXIT STATUS

0 after a signal, 1 if it cannot start, 2 for a wrong option or setting.

# SECURITY

Daemons that hold the cluster key trust each other, and match users by uid. Nothing
between nodes is encrypted: keep both ports on a private network.

# SEE ALSO

*slotcomm*(1), *slotcommd.conf*(5), *slotcomm*(7)
