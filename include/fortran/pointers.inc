! Tables of rows, and derived types with pointer or allocatable components.

! Describes `row`, of which only `part` is copied. A mistake is recorded as a negative alignment.
type(ferry_row) function ferry_row_of(row, part, align) bind(c, name="") result(described)
    type(*), intent(inout), target, asynchronous :: row(..)
    type(*), intent(inout), target, asynchronous, optional :: part(..)
    integer(c_int), intent(in), optional :: align
    type(view) :: whole, moved
    integer :: mistake

    whole = view_of(row)
    mistake = mistake_in(whole)
    described = ferry_row(whole%bytes, abs(or_zero(align)))
    if (present(part)) then
        moved = view_of(part)
        call locate(moved, whole%first, whole%bytes, described%section_offset, mistake)
        described%section_bytes = moved%bytes
    end if
    if (mistake /= no_mistake) described%align = -mistake
end function

! `table` is a range of type(c_ptr). The call that takes the result reads `rows`.
type(ferry_arg) function ferry_rows(table, rows) result(arg)
    type(ferry_arg), intent(in) :: table
    type(ferry_row), intent(in), pointer :: rows(:)
    type(c_ptr) :: first
    integer :: i

    first = c_null_ptr
    if (size(rows) > 0) first = c_loc(rows(lbound(rows, 1)))
    arg = changed(table, c_rows(table%c, first, size(rows, kind=c_size_t)))
    if (size(rows) > 1) then
        if (distance(first, c_loc(rows(lbound(rows, 1) + 1))) /= c_sizeof(ferry_row())) &
            arg%mistake = not_contiguous
    end if
    do i = lbound(rows, 1), ubound(rows, 1)
        if (rows(i)%align < 0) arg%mistake = int(-rows(i)%align)
    end do
end function

! Adds a pointer or allocatable component to the layout of a type:
!     call ferry_layout_add(layout, x, x%values, count=x%n)
! `object` is a scalar of the type, in which `component` is associated and contiguous. `count` is
! the integer component that holds the number of elements in each object. Without `count`, every
! object must have the bounds that `component` has now. `items` is the layout of the elements, if
! they have such components too. `items` may be `layout` itself, and must live as long as `layout`.
subroutine ferry_layout_add(layout, object, component, count, items, align, stat, errmsg)
    type(ferry_layout), intent(inout), target :: layout
    type(*), intent(in), target :: object(..), component(..)
    type(*), intent(in), target, optional :: count(..)
    type(ferry_layout), intent(in), pointer, optional :: items
    integer, intent(in), optional :: align
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(view) :: whole, pointed_at, counter
    type(c_member) :: member
    type(c_ptr), pointer :: words(:)
    integer :: i, found
    logical :: is_fixed, is_own_items

    whole = view_of(object)
    pointed_at = view_of(component)
    if (refused(whole, "the object", stat=stat, errmsg=errmsg)) return
    if (refused(pointed_at, "the component", stat=stat, errmsg=errmsg)) return
    if (layout%c%bytes /= 0 .and. layout%c%bytes /= whole%item_bytes) then
        call refuse(other_type, "the object", stat=stat, errmsg=errmsg)
        return
    end if

    ! Compilers store a component in different ways, but one word is always the address of its
    ! first element. Find that word.
    call c_f_pointer(whole%first, words, [whole%item_bytes / c_sizeof(c_null_ptr)])
    found = 0
    do i = 1, size(words)
        if (.not. c_associated(words(i), pointed_at%first)) cycle
        found = found + 1
        member%offset = distance(whole%first, c_loc(words(i)))
    end do
    if (found == 0) then
        call fail(FERRY_INVALID, "the component is not a contiguous pointer or allocatable "// &
                  "component of the object", stat, errmsg)
        return
    else if (found > 1) then
        call fail(FERRY_INVALID, "several components of the object have this target; "// &
                  "describe an object in which they differ", stat, errmsg)
        return
    end if

    member%item_bytes = pointed_at%item_bytes
    member%align = or_zero(align)
    if (present(count)) then
        counter = view_of(count)
        member%count_offset = distance(whole%first, counter%first)
        member%count_bytes = counter%bytes
        if (member%count_offset < 0 .or. member%count_offset >= whole%item_bytes) then
            call fail(FERRY_INVALID, "the count is not a component of the object", stat, errmsg)
            return
        end if
        if (value_of(counter) * pointed_at%item_bytes /= pointed_at%bytes) then
            call fail(FERRY_INVALID, "the count is not an integer that equals size(component)", &
                      stat, errmsg)
            return
        end if
    else if (pointed_at%bytes > 0) then
        member%count = pointed_at%bytes / pointed_at%item_bytes
    end if

    ! Bounds can be checked only in the object that a call is given, not in those it points at.
    is_fixed = rank(component) > 0 .and. .not. present(count)
    is_own_items = .false.
    if (present(items)) then
        if (allocated(items%bounds)) then
            call refuse(sizes_may_differ, "the layout of the items", stat=stat, errmsg=errmsg)
            return
        end if
        is_own_items = associated(items, layout)
    end if
    if (is_fixed .and. (layout%is_of_items .or. is_own_items)) then
        call refuse(sizes_may_differ, "the layout", stat=stat, errmsg=errmsg)
        return
    end if
    if (present(items)) then
        call point_at_members(items)
        items%is_of_items = .true.
        member%layout = c_loc(items%c)
    end if

    if (present(stat)) stat = FERRY_OK
    if (is_fixed) call keep_bounds(layout, whole, member%offset, rank(component))
    if (.not. allocated(layout%members)) allocate (layout%members(0))

    ! Leave out an empty component: it has nothing to copy, and in C a count of 0 means 1.
    if (present(count) .or. member%count > 0) layout%members = [layout%members, member]
    layout%c%bytes = whole%item_bytes
    layout%c%count = size(layout%members)
    call point_at_members(layout)
end subroutine

! Reads an integer of any kind. Returns -1 if no kind of integer has the size of `counter`.
integer(int64) function value_of(counter)
    type(view), intent(in) :: counter
    integer(c_int8_t), pointer :: bytes(:)

    call c_f_pointer(counter%first, bytes, [counter%bytes])
    select case (counter%bytes)
    case (1)
        value_of = bytes(1)
    case (2)
        value_of = transfer(bytes, 0_c_int16_t)
    case (4)
        value_of = transfer(bytes, 0_c_int32_t)
    case (8)
        value_of = transfer(bytes, 0_c_int64_t)
    case default
        value_of = -1
    end select
end function

! Records the bounds of an array component, for ferry_deep() to check. An array descriptor has
! three words for each dimension. They follow five other words in gfortran, and three in compilers
! that use the layout of the standard's C descriptor.
subroutine keep_bounds(layout, object, offset, dimensions)
    type(ferry_layout), intent(inout) :: layout
    type(view), intent(in) :: object
    integer(c_size_t), intent(in) :: offset
    integer, intent(in) :: dimensions
    integer, parameter :: head = merge(5, 3, index(compiler_version(), "GCC") > 0)
    integer(c_intptr_t), pointer :: words(:)
    integer :: first, last, i

    call c_f_pointer(object%first, words, [object%item_bytes / c_sizeof(c_null_ptr)])
    first = int(offset / c_sizeof(c_null_ptr)) + head + 1
    last = min(first + 3 * dimensions - 1, size(words))
    if (.not. allocated(layout%bounds)) allocate (layout%bound_words(0), layout%bounds(0))
    layout%bound_words = [layout%bound_words, (i, i=first, last)]
    layout%bounds = [layout%bounds, words(first:last)]
end subroutine

subroutine point_at_members(layout)
    type(ferry_layout), intent(inout), target :: layout

    if (layout%c%count == 0) return

    ! Threads may share a layout, so write to it only if a change or an assignment moved `members`.
    if (.not. c_associated(layout%c%members, c_loc(layout%members))) &
        layout%c%members = c_loc(layout%members)
end subroutine

! `objects` is a range of the type that `layout` describes.
type(ferry_arg) function ferry_deep(objects, layout) result(arg)
    type(ferry_arg), intent(in) :: objects
    type(ferry_layout), intent(in), pointer :: layout
    integer(c_intptr_t), pointer :: words(:)

    call point_at_members(layout)
    arg = changed(objects, c_deep(objects%c, c_loc(layout%c)))
    if (arg%mistake /= no_mistake) return
    if (objects%item_bytes /= layout%c%bytes) then
        arg%mistake = other_type
    else if (allocated(layout%bounds) .and. objects%bytes > objects%item_bytes) then
        arg%mistake = sizes_may_differ
    else if (allocated(layout%bounds) .and. objects%bytes > 0) then
        call c_f_pointer(objects%host, words, [objects%item_bytes / c_sizeof(c_null_ptr)])
        if (any(words(layout%bound_words) /= layout%bounds)) arg%mistake = other_bounds
    end if
end function
