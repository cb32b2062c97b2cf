! Device copies of variables that persist between launches.

subroutine change_mappings(change, queue, ranges, done, stat, errmsg)
    procedure(c_map) :: change
    type(ferry_queue), intent(in) :: queue
    type(ferry_arg), intent(in), target :: ranges(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_arg), allocatable :: c(:) ! on the heap: the list may be too long for the stack
    type(ferry_signal) :: signal
    integer :: status

    allocate (c(size(ranges)))
    if (.not. opened(ranges, c, "range", done, stat, errmsg)) return
    status = change(queue%handle, c, size(c, kind=c_size_t), signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

subroutine ferry_map(queue, ranges, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_arg), intent(in) :: ranges(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call change_mappings(c_map, queue, ranges, done, stat, errmsg)
end subroutine

subroutine ferry_update(queue, ranges, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_arg), intent(in) :: ranges(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call change_mappings(c_update, queue, ranges, done, stat, errmsg)
end subroutine

subroutine ferry_unmap(queue, ranges, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_arg), intent(in) :: ranges(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call change_mappings(c_unmap, queue, ranges, done, stat, errmsg)
end subroutine

subroutine ferry_lookup(device, variable, buffer, offset, stat, errmsg) bind(c, name="")
    type(ferry_device), intent(in) :: device
    type(*), intent(in), target :: variable(..)
    type(ferry_buffer), intent(out) :: buffer
    integer(c_int64_t), intent(out) :: offset
    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
    type(view) :: seen

    seen = view_of(variable)
    offset = 0
    call report(c_lookup(device%handle, seen%first, buffer, offset), stat, errmsg)
end subroutine

! Returns whether the variable's first element is in a mapping.
logical(c_bool) function ferry_is_present(device, variable) bind(c, name="")
    type(ferry_device), intent(in) :: device
    type(*), intent(in), target :: variable(..)
    type(ferry_buffer) :: buffer
    integer(c_size_t) :: offset
    type(view) :: seen
    integer :: status

    ferry_is_present = .false.
    seen = view_of(variable)
    if (.not. c_associated(seen%first)) return
    offset = 0
    status = c_lookup(device%handle, seen%first, buffer, offset)
    if (status /= FERRY_NOT_PRESENT) call report(status)
    ferry_is_present = status == FERRY_OK
end function
