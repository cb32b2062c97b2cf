! Pinned memory: the program's own variables, and buffers as arrays.

subroutine ferry_pin(device, variable, stat, errmsg) bind(c, name="")
    type(ferry_device), intent(in) :: device
    type(*), intent(inout), target, asynchronous :: variable(..)
    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
    type(view) :: seen

    seen = view_of(variable)
    if (refused(seen, "the array to pin", stat=stat, errmsg=errmsg)) return
    call report(c_pin(device%handle, seen%first, seen%bytes), stat, errmsg)
end subroutine

subroutine ferry_unpin(device, variable, stat, errmsg) bind(c, name="")
    type(ferry_device), intent(in) :: device
    type(*), intent(inout), target, asynchronous :: variable(..)
    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
    type(view) :: seen

    seen = view_of(variable)
    if (refused(seen, "the array to unpin", stat=stat, errmsg=errmsg)) return
    call report(c_unpin(device%handle, seen%first), stat, errmsg)
end subroutine

! Computes the address and extents for ferry_array(). On an error, fails the call and gives NULL.
subroutine lay_array(buffer, item_bytes, dimensions, shape, first, extents, stat, errmsg)
    type(ferry_buffer), intent(in) :: buffer
    integer, intent(in) :: item_bytes, dimensions
    integer, intent(in), optional :: shape(:)
    type(c_ptr), intent(out) :: first
    integer(int64), intent(out) :: extents(7)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(ferry_buffer_info) :: info
    character(100) :: sizes
    integer(int64) :: room
    integer :: status, given, d

    first = c_null_ptr
    info%struct_size = c_sizeof(info)
    status = c_buffer_describe(buffer, info)
    call report(status, stat, errmsg)
    if (status /= FERRY_OK) return
    if (.not. c_associated(info%host_address)) then
        call fail(FERRY_INVALID, "the buffer has no host address; take one that is not empty "// &
                  "from a pool made with pinned=.true.", stat, errmsg)
        return
    end if
    given = 1
    if (present(shape)) given = size(shape)
    if (given /= dimensions .or. dimensions < 1 .or. dimensions > size(extents)) then
        call fail(FERRY_INVALID, "the array needs a rank of 1 to 7, and a shape with an "// &
                  "extent for each dimension", stat, errmsg)
        return
    end if

    ! Divide the remaining size by each extent, because their product could overflow.
    room = info%bytes / item_bytes
    extents = room
    if (present(shape)) extents(:given) = max(shape, 0)
    do d = 1, given
        room = room / max(extents(d), 1_int64)
    end do
    if (room == 0 .and. all(extents(:given) > 0)) then
        write (sizes, "(a, i0, a)") "the shape does not fit in the buffer's ", info%bytes, " bytes"
        call fail(FERRY_OUT_OF_RANGE, trim(sizes)//"; allocate a larger one", stat, errmsg)
        return
    end if
    first = info%host_address
end subroutine

subroutine array_int8(buffer, array, shape, stat, errmsg)
    integer(int8), pointer, intent(inout) :: array(..)
    integer(int8), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_int16(buffer, array, shape, stat, errmsg)
    integer(int16), pointer, intent(inout) :: array(..)
    integer(int16), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_int32(buffer, array, shape, stat, errmsg)
    integer(int32), pointer, intent(inout) :: array(..)
    integer(int32), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_int64(buffer, array, shape, stat, errmsg)
    integer(int64), pointer, intent(inout) :: array(..)
    integer(int64), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_real32(buffer, array, shape, stat, errmsg)
    real(real32), pointer, intent(inout) :: array(..)
    real(real32), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_real64(buffer, array, shape, stat, errmsg)
    real(real64), pointer, intent(inout) :: array(..)
    real(real64), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_complex32(buffer, array, shape, stat, errmsg)
    complex(real32), pointer, intent(inout) :: array(..)
    complex(real32), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine

subroutine array_complex64(buffer, array, shape, stat, errmsg)
    complex(real64), pointer, intent(inout) :: array(..)
    complex(real64), pointer, contiguous :: flat(:)
    include "array.inc"
end subroutine
