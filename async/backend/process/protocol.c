/* Sends and receives the control socket's messages, which may carry a descriptor. */
#include "async/backend/process/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union attachment {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool message_send(int socket, const void *message, size_t size, int fd)
{
    union attachment attachment = {.room = {0}};
    struct msghdr envelope = {.msg_iov = &(struct iovec){(void *)message, size}, .msg_iovlen = 1};
    if (fd >= 0) {
        attachment.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(attachment.room + CMSG_LEN(0), &fd, sizeof fd);
        envelope.msg_control = &attachment;
        envelope.msg_controllen = sizeof attachment;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool message_receive(int socket, void *message, size_t size, int *fd)
{
    union attachment attachment;
    struct msghdr envelope = {
        .msg_iov = &(struct iovec){message, size},
        .msg_iovlen = 1,
        .msg_control = &attachment,
        .msg_controllen = fd ? sizeof attachment : 0,
    };
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC)) != (ssize_t)size)
        return false;
    if (fd) {
        *fd = -1;
        if (envelope.msg_controllen >= CMSG_LEN(sizeof *fd))
            memcpy(fd, attachment.room + CMSG_LEN(0), sizeof *fd);
    }
    return true;
}
