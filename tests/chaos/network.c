#include "tests/chaos/network.h"

#include "tests/chaos/ledger.h"
#include "tests/harness/data.h"
#include "tests/harness/program.h"

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

static const char RULES[] =
    "table ip chaos {\n"
    "  set silent { type ipv4_addr . ipv4_addr; }\n"
    "  set reset_ { type ipv4_addr . ipv4_addr; }\n"
    "  set fabric { type ipv4_addr . ipv4_addr; }\n"
    "  chain router {\n"
    "    type filter hook forward priority 0;\n"
    "    ip saddr . ip daddr @silent drop\n"
    "    ip saddr . ip daddr @reset_ meta l4proto tcp reject with tcp reset\n"
    "    ip saddr . ip daddr @fabric tcp sport != 7117 tcp dport != 7117 drop\n"
    "  }\n"
    "}\n";

static int namespaces[1 + NODES];

static int new_namespace(void) {
    return unshare(CLONE_NEWNET) ? -1 : open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
}

void network_enter(int node) {
    REQUIRE(setns(namespaces[1 + node], CLONE_NEWNET) == 0);
}

__attribute__((format(printf, 1, 2))) static void configure(const char *format, ...) {
    FILE *script = fopen("ip-script", "we");
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(script && vfprintf(script, format, arguments) > 0 && fclose(script) == 0);
    va_end(arguments);
    EXITS(0, "ip", "-batch", "ip-script");
}

static void add_node(int node) {
    REQUIRE((namespaces[1 + node] = new_namespace()) >= 0);
    network_enter(OUTSIDE);
    configure("link add port%d mtu 9000 type veth peer name eth0 mtu 9000 netns /proc/%d/fd/%d\n"
              "address add 10.77.%d.254/24 dev port%d\n"
              "link set port%d up\n",
              node, getpid(), namespaces[1 + node], node, node, node);
    network_enter(node);
    configure("address add " NODE_HOST "/24 dev eth0\n"
              "link set eth0 up\n"
              "link set lo up\n"
              "route add default via 10.77.%d.254\n",
              node, node);
    network_enter(OUTSIDE);
}

bool network_open(void) {
    if ((namespaces[1 + OUTSIDE] = new_namespace()) < 0)
        return false;
    file_write("/proc/sys/net/ipv4/ip_forward", "1", 1);
    for (int node = 0; node < NODES; node++)
        add_node(node);
    EXITS(0, "nft", RULES);
    return true;
}

static void change(const char *verb, enum cut cut, int from, int to) {
    const char *set = cut == CUT_RESET ? "reset_" : cut == CUT_FABRIC ? "fabric" : "silent";
    char back[64] = "", command[256];
    if (cut != CUT_ONE_WAY)
        snprintf(back, sizeof back, ", " NODE_HOST " . " NODE_HOST, to, from);
    snprintf(command, sizeof command, "%s element ip chaos %s { " NODE_HOST " . " NODE_HOST "%s }",
             verb, set, from, to, back);
    EXITS(0, "nft", command);
}

void network_cut(enum cut cut, int from, int to) {
    change("add", cut, from, to);
}

void network_heal(enum cut cut, int from, int to) {
    change("delete", cut, from, to);
}
