! The functions that make arguments and ranges.

type(ferry_arg) function scalar_int32(value) result(arg)
    integer(int32), intent(in) :: value
    arg%c = c_i32(value)
end function

type(ferry_arg) function scalar_int64(value) result(arg)
    integer(int64), intent(in) :: value
    arg%c = c_i64(value)
end function

type(ferry_arg) function scalar_real32(value) result(arg)
    real(real32), intent(in) :: value
    arg%c = c_f32(value)
end function

type(ferry_arg) function scalar_real64(value) result(arg)
    real(real64), intent(in) :: value
    arg%c = c_f64(value)
end function

type(ferry_arg) function unsigned_int32(value) result(arg)
    integer(int32), intent(in) :: value
    arg%c = c_u32(value)
end function

type(ferry_arg) function unsigned_int64(value) result(arg)
    integer(int64), intent(in) :: value
    arg%c = c_u64(value)
end function

! Makes an argument for a parameter without VALUE. It copies up to 128 bytes of any type at once.
function ferry_value(value) bind(c, name="") result(arg)
    type(*), intent(in), target :: value(..)
    type(ferry_arg) :: arg
    integer(c_int64_t), target :: copy(size(arg%copy))
    type(view) :: seen
    type(c_ptr) :: ignored

    seen = view_of(value)
    arg%mistake = mistake_in(seen)
    if (seen%bytes > c_sizeof(copy)) arg%mistake = value_too_large
    if (arg%mistake /= no_mistake) return
    copy = 0
    ignored = memcpy(c_loc(copy), seen%first, seen%bytes)
    arg%copy = copy
    arg%bytes = seen%bytes
    arg%is_value = .true.
end function

type(ferry_arg) function ferry_at(buffer, offset) result(arg)
    type(ferry_buffer), intent(in) :: buffer
    integer(int64), intent(in), optional :: offset
    arg%c = c_at(buffer, bytes_or_zero(offset))
end function

type(ferry_arg) function ferry_address(device_address) result(arg)
    integer(int64), intent(in) :: device_address
    arg%c = c_address(device_address)
end function

type(ferry_arg) function ferry_uses(buffer) result(arg)
    type(ferry_buffer), intent(in) :: buffer
    arg%c = c_uses(buffer)
end function

! Fills in every field of a range argument except `c`, the C argument.
type(ferry_arg) function range_of(seen) result(arg)
    type(view), intent(in) :: seen
    arg%mistake = mistake_in(seen)
    arg%host = seen%first
    arg%bytes = seen%bytes
    arg%item_bytes = seen%item_bytes
end function

type(ferry_arg) function ferry_in(variable) bind(c, name="") result(arg)
    type(*), intent(inout), target, asynchronous :: variable(..)
    arg = range_of(view_of(variable))
    arg%c = c_in(arg%host, arg%bytes)
end function

type(ferry_arg) function ferry_out(variable) bind(c, name="") result(arg)
    type(*), intent(inout), target, asynchronous :: variable(..)
    arg = range_of(view_of(variable))
    arg%c = c_out(arg%host, arg%bytes)
end function

type(ferry_arg) function ferry_inout(variable) bind(c, name="") result(arg)
    type(*), intent(inout), target, asynchronous :: variable(..)
    arg = range_of(view_of(variable))
    arg%c = c_inout(arg%host, arg%bytes)
end function

type(ferry_arg) function ferry_nocopy(variable) bind(c, name="") result(arg)
    type(*), intent(inout), target, asynchronous :: variable(..)
    arg = range_of(view_of(variable))
    arg%c = c_nocopy(arg%host, arg%bytes)
end function

type(ferry_arg) function ferry_present(variable) bind(c, name="") result(arg)
    type(*), intent(inout), target, asynchronous :: variable(..)
    arg = range_of(view_of(variable))
    arg%c = c_present(arg%host)
    arg%is_whole_present = arg%mistake == no_mistake
    if (arg%is_whole_present .and. arg%bytes == 0) arg%c = c_nocopy(arg%host, arg%bytes)
    if (arg%mistake == size_unknown) arg%mistake = no_mistake
end function

! Returns `range` with `c` as its C argument. If `range` came from ferry_value(), the C library has
! already marked `c` as invalid.
type(ferry_arg) function changed(range, c) result(arg)
    type(ferry_arg), intent(in) :: range
    type(c_arg), intent(in) :: c
    arg = range
    arg%c = c
    arg%is_value = .false.
    arg%is_whole_present = .false.
end function

type(ferry_arg) function ferry_aligned(range, align) result(arg)
    type(ferry_arg), intent(in) :: range
    integer, intent(in) :: align
    arg = range
    arg%align = align
    arg%c = c_aligned(range%c, arg%align)
end function

! Sets `offset` to where `part` starts within the `bytes` bytes at `host`. Sets `mistake` if `part`
! is invalid, unless there is a mistake already.
subroutine locate(part, host, bytes, offset, mistake)
    type(view), intent(in) :: part
    type(c_ptr), intent(in) :: host
    integer(c_size_t), intent(in) :: bytes
    integer(c_size_t), intent(out) :: offset
    integer, intent(inout) :: mistake

    ! An empty section may have any address.
    offset = merge(bytes, distance(host, part%first), part%bytes == 0)
    if (mistake == no_mistake) mistake = mistake_in(part)
    if (mistake == no_mistake .and. offset < 0) mistake = part_outside ! C checks the end
end subroutine

! Returns the same range, of which only `part` is copied: ferry_section(ferry_in(a), a(2:99)).
type(ferry_arg) function ferry_section(range, part) bind(c, name="") result(arg)
    type(ferry_arg), intent(in) :: range
    type(*), intent(inout), target, asynchronous :: part(..)
    type(view) :: seen
    integer(c_size_t) :: offset
    integer :: mistake

    seen = view_of(part)
    mistake = range%mistake
    call locate(seen, range%host, range%bytes, offset, mistake)
    arg = changed(range, c_section(range%c, offset, seen%bytes))
    arg%mistake = mistake
end function

type(ferry_arg) function ferry_once(range) result(arg)
    type(ferry_arg), intent(in) :: range
    arg = changed(range, c_once(range%c))
end function

type(ferry_arg) function ferry_unique(range) result(arg)
    type(ferry_arg), intent(in) :: range
    arg = changed(range, c_unique(range%c))
end function

! Fills `c` with the C arguments, which may point into `args`. If any argument holds a mistake, it
! fails the call for the first one and returns false.
logical function opened(args, c, what, done, stat, errmsg)
    type(ferry_arg), intent(in), target :: args(:)
    type(c_arg), intent(inout) :: c(:)
    character(*), intent(in) :: what
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: i

    opened = .false.
    do i = 1, size(args)
        if (args(i)%mistake /= no_mistake) then
            call refuse(args(i)%mistake, what, done, stat, errmsg, i)
            return
        end if
        c(i) = args(i)%c
        if (args(i)%is_whole_present .and. what == "argument") &
            c(i) = c_aligned(c_nocopy(args(i)%host, args(i)%bytes), args(i)%align)
        if (args(i)%is_value) &
            c(i) = c_aligned(c_value(c_loc(args(i)%copy), args(i)%bytes), args(i)%align)
    end do
    opened = .true.
end function
