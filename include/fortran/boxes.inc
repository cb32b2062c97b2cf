! Copies between array sections that may have gaps.

! Fills in every field of a box side except `array`.
type(ferry_box_side) function side_of(seen) result(side)
    type(view), intent(in) :: seen

    side%mistake = mistake_in(seen)
    if (side%mistake == not_contiguous) side%mistake = no_mistake
    if (side%mistake /= no_mistake) return
    if (seen%rank > 3 .or. (seen%bytes > 0 .and. any(seen%stride(:seen%rank) <= 0))) then
        side%mistake = not_a_box
        return
    end if
    side%item_bytes = seen%item_bytes
    side%rank = seen%rank
    side%extent(:seen%rank) = seen%extent(:seen%rank)
    side%stride(:seen%rank) = seen%stride(:seen%rank)
end function

! Makes a box side for an array section in host memory.
type(ferry_box_side) function ferry_on_host(section) bind(c, name="") result(side)
    type(*), intent(inout), target, asynchronous :: section(..)
    type(view) :: seen
    integer(c_size_t) :: span

    seen = view_of(section)
    side = side_of(seen)
    span = side%item_bytes + sum((side%extent - 1) * side%stride)
    side%array = c_inout(seen%first, merge(span, 0_c_size_t, seen%bytes > 0))
end function

! Makes a box side for a section in the device copy of a mapped array.
type(ferry_box_side) function ferry_on_device(section) bind(c, name="") result(side)
    type(*), intent(inout), target, asynchronous :: section(..)
    type(view) :: seen

    seen = view_of(section)
    side = side_of(seen)
    side%array = c_present(seen%first)
end function

! Makes a box side for an array that starts at `offset` in a buffer, and has `shape` and the type of
! `mold`. The side covers elements `first` to `last`, by default all of them.
type(ferry_box_side) function ferry_in_buffer(buffer, mold, shape, first, last, offset) &
    result(side)
    type(ferry_buffer), intent(in) :: buffer
    type(*), intent(in), target :: mold(..)
    integer, intent(in) :: shape(:)
    integer, intent(in), optional :: first(:), last(:)
    integer(int64), intent(in), optional :: offset
    integer, allocatable :: low(:), high(:)
    integer(c_size_t) :: start, stride
    type(view) :: seen
    integer :: d

    allocate (low(size(shape)), source=1)
    allocate (high, source=shape)
    if (present(first)) low = first
    if (present(last)) high = last
    side%mistake = outside_shape
    if (size(low) /= size(shape) .or. size(high) /= size(shape)) return
    if (size(shape) > size(seen%extent) .or. any(low < 1 .or. high > shape)) return

    seen = view_of(mold)
    seen%rank = 0
    seen%bytes = seen%item_bytes
    stride = seen%item_bytes
    start = bytes_or_zero(offset)
    do d = 1, size(shape)
        start = start + (low(d) - 1) * stride
        if (high(d) /= low(d)) then
            seen%rank = seen%rank + 1
            seen%extent(seen%rank) = max(high(d) - low(d) + 1, 0)
            seen%stride(seen%rank) = stride
            seen%bytes = seen%bytes * seen%extent(seen%rank)
        end if
        stride = stride * shape(d)
    end do
    side = side_of(seen)
    side%array = c_at(buffer, start)
end function

! Converts two sides to the C box `c`. Returns the mistake that prevents that, or no_mistake.
integer function translate(to, from, c) result(mistake)
    type(ferry_box_side), intent(in) :: to, from
    type(c_box), intent(out) :: c
    integer :: rows ! the dimension that counts the rows

    mistake = merge(to%mistake, from%mistake, to%mistake /= no_mistake)
    if (mistake /= no_mistake) return
    if (to%item_bytes /= from%item_bytes .or. any(to%extent /= from%extent)) then
        mistake = not_conforming
        return
    end if

    ! With gaps in the first dimension, each element is a row.
    rows = merge(2, 1, to%stride(1) == to%item_bytes .and. from%stride(1) == to%item_bytes)
    if (to%rank > rows + 1) mistake = not_a_box
    c%row_bytes = to%item_bytes * product(to%extent(:rows - 1))
    c%rows = to%extent(rows)
    c%planes = to%extent(rows + 1)
    c%to = c_box_side(to%array, 0, 0, 0, to%stride(rows), to%stride(rows + 1))
    c%from = c_box_side(from%array, 0, 0, 0, from%stride(rows), from%stride(rows + 1))
end function

subroutine ferry_copy_boxes(queue, boxes, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_box), intent(in) :: boxes(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_box), allocatable :: c(:)
    type(ferry_signal) :: signal
    integer(c_size_t) :: count
    integer :: i, mistake, status

    allocate (c(size(boxes)))
    count = 0
    do i = 1, size(boxes)
        mistake = translate(boxes(i)%to, boxes(i)%from, c(count + 1))
        if (mistake /= no_mistake) then
            call refuse(mistake, "box", done, stat, errmsg, i)
            return
        end if

        ! Leave out an empty box, because an empty section may have any address.
        if (all(boxes(i)%to%extent > 0)) count = count + 1
    end do
    status = c_copy_boxes(queue%handle, c, count, signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine
