! Offloading from Fortran: a section goes into an array that exists only on the device, then a
! derived type with a pointer component goes over whole and comes back changed.
!
!     gfortran -shared -fPIC samples_kernels.f90 -o libsamples.so
!     gfortran samples.f90 ./libsamples.so $(pkg-config --cflags --libs ferry-fortran) -o samples
!     ./samples ./libsamples.so
!
! No call here has stat=, so an error stops the program with its message.
program samples
    use ferry
    use samples_kernels, only: series
    implicit none
    type(ferry_device) :: device
    type(ferry_queue) :: queue
    character(4096) :: library

    call get_command_argument(1, library)
    call ferry_open(device)
    call ferry_queue_create(device, queue)
    call into_a_device_only_array()
    call a_derived_type_as_a_whole()
    call ferry_close(device)

contains

    ! in(a(1:10) : into(b(1:10))), where b exists only on the device.
    subroutine into_a_device_only_array()
        integer, asynchronous :: a(100), total
        type(ferry_buffer) :: b
        type(ferry_kernel) :: show
        integer :: i

        a = [(i, i=1, size(a))]
        call ferry_kernel_load(device, library, show, "show")
        call ferry_alloc(ferry_device_pool(device), ferry_bytes(a(1:10)), b)
        call ferry_write(queue, b, a(1:10))
        call ferry_launch(queue, show, 1, [ferry_at(b), ferry_scalar(10), ferry_out(total)])
        call ferry_free(b)
        call ferry_finish(queue)
        if (total /= 55) error stop "the kernel did not see 1 to 10"
    end subroutine

    subroutine a_derived_type_as_a_whole()
        real, target :: storage(4)
        type(series), target :: s
        type(ferry_layout), target :: layout
        type(ferry_kernel) :: change

        storage = [1, 2, 3, 4]
        s = series(size(storage), storage)
        call ferry_kernel_load(device, library, change, "square_and_drop_last")

        ! The kernel changes s%count, so the layout goes by the size of s%values.
        call ferry_layout_add(layout, s, s%values)
        call ferry_map(queue, [ferry_deep(ferry_in(s), layout)])
        call ferry_launch(queue, change, 1, [ferry_present(s)])
        call ferry_unmap(queue, [ferry_deep(ferry_out(s), layout)])
        call ferry_finish(queue)

        print "(a, i0, a, *(1x, f0.1))", "count ", s%count, ", values", s%values
        if (.not. associated(s%values, storage)) error stop "the pointer component has changed"
        if (s%count /= 3 .or. any(nint(storage) /= [1, 4, 9, 4])) error stop "wrong values"
    end subroutine
end program
