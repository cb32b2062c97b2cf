! Queues and signals.

subroutine ferry_queue_create(device, queue, backlog, label, stat, errmsg)
    type(ferry_device), intent(in) :: device
    type(ferry_queue), intent(out) :: queue
    integer, intent(in), optional :: backlog
    character(*), intent(in), optional :: label
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable, target :: c_label
    type(c_queue_options) :: options

    options = c_queue_options(c_sizeof(options), or_zero(backlog))
    options%label = to_c(label, c_label)
    call report(c_queue_create(device%handle, options, queue%handle), stat, errmsg)
end subroutine

subroutine ferry_finish(queue, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_finish(queue%handle), stat, errmsg)
end subroutine

subroutine ferry_queue_reset(queue, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_queue_reset(queue%handle), stat, errmsg)
end subroutine

subroutine ferry_queue_destroy(queue, stat, errmsg)
    type(ferry_queue), intent(inout) :: queue
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report_release(c_queue_destroy(queue%handle), queue%handle, stat, errmsg)
end subroutine

subroutine ferry_cancel(queue, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_cancel(queue%handle), stat, errmsg)
end subroutine

subroutine ferry_after(queue, signal, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_signal), intent(in) :: signal
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_after(queue%handle, signal), stat, errmsg)
end subroutine

subroutine ferry_mark(queue, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_signal), intent(out) :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_mark(queue%handle, done), stat, errmsg)
end subroutine

! Without a `timeout` it waits for ever. FERRY_PENDING is a failure like any other.
subroutine ferry_wait(signal, timeout, stat, errmsg)
    type(ferry_signal), intent(in) :: signal
    real, intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_wait(signal, seconds_or(timeout, forever())), stat, errmsg)
end subroutine

! `which` is 0 if no signal has fired.
subroutine ferry_wait_any(signals, which, timeout, stat, errmsg)
    type(ferry_signal), intent(in), contiguous :: signals(:)
    integer, intent(out) :: which
    real, intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: index
    integer :: status

    index = -1
    status = c_wait_any(signals, size(signals, kind=c_size_t), seconds_or(timeout, forever()), &
                        index)
    which = merge(0, int(index) + 1, status == FERRY_PENDING)
    call report(status, stat, errmsg)
end subroutine

! Returns whether the work has ended. If the work failed, this call fails with the same status.
logical function ferry_signaled(signal, stat, errmsg)
    type(ferry_signal), intent(in) :: signal
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: status

    status = c_wait(signal, 0.0_c_double)
    ferry_signaled = status /= FERRY_PENDING
    call report(merge(status, FERRY_OK, ferry_signaled), stat, errmsg)
end function

subroutine ferry_signal_fd(signal, fd, stat, errmsg)
    type(ferry_signal), intent(in) :: signal
    integer(c_int), intent(out) :: fd
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report(c_signal_fd(signal, fd), stat, errmsg)
end subroutine
