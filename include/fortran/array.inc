! The body of ferry_array(). The including procedure declares `array`, of any type, and `flat`, a
! rank-1 pointer of the same type.
type(ferry_buffer), intent(in) :: buffer
integer, intent(in), optional :: shape(:)
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
type(c_ptr) :: first
integer(int64) :: n(7)

call lay_array(buffer, storage_size(array) / 8, rank(array), shape, first, n, stat, errmsg)
if (.not. c_associated(first)) return

! Go through `flat`, because gfortran 12 reads uninitialised values in c_f_pointer() on `array`.
call c_f_pointer(first, flat, [product(n(:rank(array)))])
select rank (array)
rank (1)
    array(1:n(1)) => flat
rank (2)
    array(1:n(1), 1:n(2)) => flat
rank (3)
    array(1:n(1), 1:n(2), 1:n(3)) => flat
rank (4)
    array(1:n(1), 1:n(2), 1:n(3), 1:n(4)) => flat
rank (5)
    array(1:n(1), 1:n(2), 1:n(3), 1:n(4), 1:n(5)) => flat
rank (6)
    array(1:n(1), 1:n(2), 1:n(3), 1:n(4), 1:n(5), 1:n(6)) => flat
rank (7)
    array(1:n(1), 1:n(2), 1:n(3), 1:n(4), 1:n(5), 1:n(6), 1:n(7)) => flat
end select
