! Where the elements of a Fortran variable lie, for the module `ferry`.
!
! A procedure that keeps the address of a user's variable must be bind(c). To any other procedure,
! gfortran passes a section such as points%x as a packed temporary, which would look contiguous.
module ferry_view
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: view, view_of, distance

    integer, parameter :: max_rank = 15

    type :: view
        type(c_ptr) :: first = c_null_ptr ! NULL if the variable is not allocated
        integer(c_size_t) :: item_bytes = 0, bytes = 0
        logical :: assumed_size = .false., contiguous = .true.

        ! Dimensions of one element are left out. Strides are in bytes.
        integer :: rank = 0
        integer(c_size_t) :: extent(max_rank), stride(max_rank)
    end type

    ! The first members of every C descriptor, as the standard requires.
    type, bind(c) :: descriptor_head
        type(c_ptr) :: base_addr
        integer(c_size_t) :: elem_len
    end type

    interface
        ! No intrinsic gives the size of a type(*), but its descriptor does.
        type(c_ptr) function copy_head(head, variable, bytes) bind(c, name="memmove")
            import
            type(descriptor_head), intent(out) :: head
            type(*), intent(in), target :: variable(..)
            integer(c_size_t), value :: bytes
        end function

        type(c_ptr) function element_address(variable, subscripts) bind(c, name="CFI_address")
            import
            type(*), intent(in), target :: variable(..)
            integer(c_ptrdiff_t), intent(in) :: subscripts(*)
        end function
    end interface

contains

    type(view) function view_of(variable) result(seen)
        type(*), intent(in), target :: variable(..)
        type(descriptor_head) :: head
        type(c_ptr) :: ignored
        integer(c_ptrdiff_t) :: subscripts(max_rank)
        integer(c_size_t) :: extent
        integer :: d

        ignored = copy_head(head, variable, c_sizeof(head))
        if (.not. c_associated(head%base_addr)) return
        seen%first = head%base_addr
        seen%item_bytes = head%elem_len
        seen%bytes = head%elem_len
        do d = 1, rank(variable)
            extent = size(variable, d, c_size_t)
            if (extent == 1) cycle
            seen%assumed_size = extent < 0
            seen%rank = seen%rank + 1
            seen%extent(seen%rank) = max(extent, 0_c_size_t)
            seen%stride(seen%rank) = seen%bytes
            if (extent > 1 .and. seen%bytes > 0) then
                subscripts = 0
                subscripts(d) = 1
                seen%stride(seen%rank) = distance(seen%first, element_address(variable, subscripts))
            end if
            if (seen%stride(seen%rank) /= seen%bytes) seen%contiguous = .false.
            seen%bytes = seen%bytes * seen%extent(seen%rank)
        end do
        if (seen%bytes == 0) seen%contiguous = .true.
    end function

    ! Returns the distance from one address to another, in bytes.
    integer(c_size_t) function distance(from, to)
        type(c_ptr), intent(in) :: from, to
        distance = transfer(to, 0_c_intptr_t) - transfer(from, 0_c_intptr_t)
    end function
end module
