/* Stands in for a `python` of the shell, while a fork of the warm interpreter does its work.
 *
 * `client PYTHON [ARGUMENT ...]` becomes that command if the fork declines. It is in C because the
 * shell waits for it at every call, and even a bare Python takes longer to start than the fork.
 * `_rollout_shell.py` is the server, and `_rollout_worker.py` reads the request.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The signals that are passed on to the worker, and its process id once it has accepted. */
static sigset_t forwarded;
static pid_t worker;

/* Whether the standard streams are open, and nothing else below the server's descriptor. */
static int has_usual_descriptors(int server) {
    for (int fd = 0; fd < server; fd++)
        if ((fcntl(fd, F_GETFD) >= 0) != (fd <= STDERR_FILENO)) return 0;
    return 1;
}

/* Writes fields that each end with a zero byte: five of settings, the number of arguments, the
 * arguments and the environment. Numbers within a field have spaces between them. */
static int describe(FILE *out, int count, char **arguments) {
    mode_t mask = umask(0);
    umask(mask);
    fprintf(out, "%u%c%d%c", (unsigned)mask, 0, (int)getpgrp(), 0);

    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            fprintf(out, "%d ", number);
    fputc(0, out);

    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) < 0) return 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores)) fprintf(out, "%d ", core);
    fputc(0, out);

    struct rlimit limit;
    for (int kind = 0; kind <= RLIMIT_RTTIME && getrlimit(kind, &limit) == 0; kind++)
        fprintf(out, "%lld %lld ", (long long)limit.rlim_cur, (long long)limit.rlim_max);
    fprintf(out, "%c%d%c", 0, count, 0);

    for (char **text = arguments; *text; text++) fprintf(out, "%s%c", *text, 0);
    for (char **text = environ; *text; text++) fprintf(out, "%s%c", *text, 0);
    return !ferror(out);
}

/* Asks the server for a worker, which gets the standard streams and the current folder. */
static int send_descriptors(int server, int servers_end, int workers_end) {
    int fds[] = {servers_end, workers_end, 0, 1, 2, open(".", O_PATH | O_CLOEXEC)};
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof fds)];
    } rights = {.header = {.cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), fds, sizeof fds);
    struct iovec byte = {"!", 1};
    struct msghdr message = {.msg_iov = &byte, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    int sent = sendmsg(server, &message, MSG_NOSIGNAL) == 1;
    close(servers_end);
    close(workers_end);
    return sent;
}

static int send_all(int fd, const void *bytes, size_t left) {
    for (const char *next = bytes; left;) {
        ssize_t sent = send(fd, next, left, MSG_NOSIGNAL);
        if (sent < 0) return 0;
        next += sent;
        left -= (size_t)sent;
    }
    return 1;
}

static int receive_number(int fd, int *number) {
    ssize_t got;
    do got = recv(fd, number, sizeof *number, MSG_WAITALL);
    while (got < 0 && errno == EINTR);
    return got == sizeof *number;
}

static void forward(int number) {
    int saved = errno;
    kill(worker, number);
    errno = saved;
}

/* Passes signals on until the worker has ended, and then ends as it did. */
static void mirror(int to_server) {
    /* Whoever reads a pipe must see its end when the worker closes it. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
    /* The worker has joined this process's group, and must get the group's signals only once. */
    setpgid(0, getsid(0));
    struct sigaction action = {.sa_handler = forward};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&forwarded, number) == 1) sigaction(number, &action, NULL);
    sigprocmask(SIG_UNBLOCK, &forwarded, NULL);

    int status;
    if (!receive_number(to_server, &status)) _exit(1);
    if (!WIFSIGNALED(status)) _exit(WEXITSTATUS(status));
    /* The server sends the signal that ended the worker. One that this process sent to itself
     * would count as the command's own doing. */
    signal(WTERMSIG(status), SIG_DFL);
    if (send_all(to_server, "!", 1)) receive_number(to_server, &status);
    _exit(1);
}

/* Returns only if nothing has run. */
static void hand_over(int server, int count, char **arguments) {
    char *request;
    size_t size;
    FILE *out = open_memstream(&request, &size);
    if (!out || !describe(out, count, arguments) || fclose(out)) return;

    int to_server[2], to_worker[2], kind = SOCK_STREAM | SOCK_CLOEXEC, length = (int)size;
    if (socketpair(AF_UNIX, kind, 0, to_server) || socketpair(AF_UNIX, kind, 0, to_worker)) return;
    if (send_descriptors(server, to_server[1], to_worker[1]) && send_all(to_worker[0], &length, sizeof length) &&
        send_all(to_worker[0], request, size) && receive_number(to_worker[0], &worker) && worker > 0)
        mirror(to_server[0]);
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    const char *named = getenv("ROLLOUT_WARM");
    int server = named ? atoi(named) : 0;

    /* Signals wait until it is known which process they are for. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigfillset(&forwarded);
    sigdelset(&forwarded, SIGCHLD);
    sigprocmask(SIG_BLOCK, &forwarded, &blocked);
    if (server > STDERR_FILENO && sigisemptyset(&blocked) && has_usual_descriptors(server))
        hand_over(server, count - 1, arguments + 1);
    sigprocmask(SIG_SETMASK, &blocked, NULL);

    execv(arguments[1], arguments + 1);
    perror(arguments[1]);
    return 126;
}
