! Transfers, fills and host calls.

subroutine ferry_write(queue, to, from, offset, done, stat, errmsg) bind(c, name="")
    type(ferry_queue), intent(in) :: queue
    type(ferry_buffer), intent(in) :: to
    type(*), intent(inout), target, asynchronous :: from(..)
    integer(c_int64_t), intent(in), optional :: offset
    type(ferry_signal), intent(out), optional :: done
    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
    type(view) :: seen
    type(ferry_signal) :: signal
    integer :: status

    seen = view_of(from)
    if (refused(seen, "the array to write", done, stat, errmsg)) return
    status = c_write(queue%handle, to, bytes_or_zero(offset), seen%first, seen%bytes, signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

subroutine ferry_read(queue, to, from, offset, done, stat, errmsg) bind(c, name="")
    type(ferry_queue), intent(in) :: queue
    type(*), intent(inout), target, asynchronous :: to(..)
    type(ferry_buffer), intent(in) :: from
    integer(c_int64_t), intent(in), optional :: offset
    type(ferry_signal), intent(out), optional :: done
    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
    type(view) :: seen
    type(ferry_signal) :: signal
    integer :: status

    seen = view_of(to)
    if (refused(seen, "the array to read into", done, stat, errmsg)) return
    status = c_read(queue%handle, seen%first, from, bytes_or_zero(offset), seen%bytes, signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

! Returns `bytes` if it is present, or else the size of the buffer after `offset`. For an invalid
! buffer it returns 0, and leaves the error to the C call that follows.
integer(c_size_t) function bytes_or_rest(bytes, buffer, offset)
    integer(int64), intent(in), optional :: bytes, offset
    type(ferry_buffer), intent(in) :: buffer
    type(ferry_buffer_info) :: info

    bytes_or_rest = bytes_or_zero(bytes)
    if (present(bytes)) return
    info%struct_size = c_sizeof(info)
    if (c_buffer_describe(buffer, info) /= FERRY_OK) return
    bytes_or_rest = max(info%bytes - bytes_or_zero(offset), 0_c_size_t)
end function

! Without `bytes`, it copies up to the end of `from`.
subroutine ferry_copy(queue, to, from, bytes, to_offset, from_offset, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_buffer), intent(in) :: to, from
    integer(int64), intent(in), optional :: bytes, to_offset, from_offset
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(ferry_signal) :: signal
    integer :: status

    status = c_copy(queue%handle, to, bytes_or_zero(to_offset), from, &
                    bytes_or_zero(from_offset), bytes_or_rest(bytes, from, from_offset), signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

! `pattern` may be an expression. Without `bytes`, it fills up to the end of the buffer.
subroutine ferry_fill(queue, to, pattern, offset, bytes, done, stat, errmsg) bind(c, name="")
    type(ferry_queue), intent(in) :: queue
    type(ferry_buffer), intent(in) :: to
    type(*), intent(in), target :: pattern(..)
    integer(c_int64_t), intent(in), optional :: offset, bytes
    type(ferry_signal), intent(out), optional :: done
    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
    type(view) :: seen
    type(ferry_signal) :: signal
    integer :: status

    seen = view_of(pattern)
    if (refused(seen, "the pattern", done, stat, errmsg)) return
    status = c_fill(queue%handle, to, bytes_or_zero(offset), bytes_or_rest(bytes, to, offset), &
                    seen%first, seen%bytes, signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

! Calls task%run() in queue order. `task` must live until then.
subroutine ferry_call(queue, task, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    class(ferry_task), intent(inout), target :: task
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(ferry_signal) :: signal
    integer :: status

    ! Do not rewrite a link that is already set: an earlier call of the task may be reading it.
    if (.not. associated(task%link%task, task)) task%link%task => task
    status = c_call(queue%handle, c_funloc(run_task), c_loc(task%link), signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

integer(c_int) function run_task(user) bind(c, name="") result(status)
    type(c_ptr), value :: user
    type(task_link), pointer :: link

    call c_f_pointer(user, link)
    call link%task%run(status)
end function
