/* Runs shell commands in the guest for the host, several at a time, over one serial port.
 * agent.py is the other end, and describes the messages. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START, INPUT, KILL, OUTPUT, EXIT, READY };
enum { SLOTS = 16, MOST_DATA = UINT16_MAX, RECONNECT_US = 50000, SIGNALLED = 128 };

struct header {
    uint8_t kind, slot;
    uint16_t length;
};

static struct {
    pid_t pid;
    int input;
} jobs[SLOTS];
static struct pollfd watched[SLOTS + 1]; /* each job's output, then the port */
static int port;
static char data[MOST_DATA + 1];

static void die(const char *what) {
    perror(what);
    exit(1);
}

static void read_port(void *into, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = read(port, (char *)into + done, length - done);
        if (count < 0) die("read");
        if (count == 0) usleep(RECONNECT_US); /* the host is away, as in a migration */
        done += count;
    }
}

static int write_all(int file, const void *from, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = write(file, (const char *)from + done, length - done);
        if (count < 0) return -1;
        done += count;
    }
    return 0;
}

static void tell(uint8_t kind, uint8_t slot, const void *body, uint16_t length) {
    struct header header = {kind, slot, length};
    if (write_all(port, &header, sizeof header) || write_all(port, body, length)) die("write");
}

static void start(int slot, const char *command) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC)) die("pipe");
    pid_t pid = fork();
    if (pid < 0) die("fork");
    setpgid(pid, 0); /* in both processes, so that a KILL cannot come first */
    if (pid == 0) {
        signal(SIGPIPE, SIG_DFL);
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        die("/bin/sh");
    }
    close(input[0]);
    close(output[1]);
    jobs[slot].pid = pid;
    jobs[slot].input = input[1];
    watched[slot].fd = output[0];
}

static void end_input(int slot) {
    if (jobs[slot].input >= 0) close(jobs[slot].input);
    jobs[slot].input = -1;
}

static void obey(void) {
    struct header header;
    read_port(&header, sizeof header);
    read_port(data, header.length);
    data[header.length] = '\0';
    int slot = header.slot % SLOTS;
    if (header.kind == START) start(slot, data);
    if (!jobs[slot].pid) return;
    if (header.kind == INPUT && write_all(jobs[slot].input, data, header.length)) end_input(slot);
    if (header.kind == KILL) kill(-jobs[slot].pid, SIGKILL);
}

static void pass_output(int slot) {
    ssize_t count = read(watched[slot].fd, data, MOST_DATA);
    if (count > 0) {
        tell(OUTPUT, slot, data, count);
        return;
    }
    int how;
    close(watched[slot].fd);
    watched[slot].fd = -1;
    end_input(slot);
    waitpid(jobs[slot].pid, &how, 0);
    jobs[slot].pid = 0;
    uint8_t status = WIFEXITED(how) ? WEXITSTATUS(how) : SIGNALLED + WTERMSIG(how);
    tell(EXIT, slot, &status, sizeof status);
}

int main(int count, char **arguments) {
    signal(SIGPIPE, SIG_IGN);
    if (count != 2 || (port = open(arguments[1], O_RDWR | O_CLOEXEC)) < 0) die("the agent's port");
    for (int slot = 0; slot <= SLOTS; slot++)
        watched[slot] = (struct pollfd){.fd = slot == SLOTS ? port : -1, .events = POLLIN};
    tell(READY, 0, NULL, 0);
    for (;;) {
        if (poll(watched, SLOTS + 1, -1) < 0) die("poll");
        for (int slot = 0; slot < SLOTS; slot++)
            if (watched[slot].revents) pass_output(slot);
        if (watched[SLOTS].revents) obey();
    }
}
