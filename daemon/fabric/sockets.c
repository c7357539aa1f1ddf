/* The tcp provider has no setting for congestion control, so the daemon stands in for the C
 * library's socket(), through which the provider's sockets and the links are all made.
 *
 * BBR paces each burst by timers. On a cluster's short paths, that makes a 1 MiB transfer 2.4 times
 * slower. Reno does not pace, and is the one algorithm that any user may choose. */
#include "daemon/fabric/partner.h"
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

STAND_IN int socket(int domain, int type, int protocol) {
    static const char PACED[] = "bbr", UNPACED[] = "reno";
    char current[16] = "";
    int fd = (int)syscall(SYS_socket, domain, type, protocol);
    if (fd >= 0 && (domain == AF_INET || domain == AF_INET6) &&
        getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, current, &(socklen_t){sizeof current}) == 0 &&
        strncmp(current, PACED, strlen(PACED)) == 0)
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, UNPACED, strlen(UNPACED));
    return fd;
}
