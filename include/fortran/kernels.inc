! Loading and launching kernels.

subroutine create_kernel(device, kernel, path, source, name, defines, stat, errmsg, instance)
    type(ferry_device), intent(in) :: device
    type(ferry_kernel), intent(out) :: kernel
    character(*), intent(in), optional :: path, source, name, defines(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer, intent(in), optional :: instance
    type :: string
        character(:), allocatable :: text
    end type
    character(:), allocatable, target :: c_path, c_text, c_name
    type(string), allocatable, target :: c_defines(:)
    type(c_ptr), allocatable, target :: addresses(:)
    type(c_kernel_options) :: options
    integer :: i

    options%struct_size = c_sizeof(options)
    options%path = to_c(path, c_path)
    options%source = to_c(source, c_text)
    options%name = to_c(name, c_name)
    if (present(instance)) options%instance = instance
    if (present(defines)) options%define_count = size(defines)
    allocate (c_defines(options%define_count), addresses(options%define_count))
    do i = 1, size(addresses)
        addresses(i) = to_c(defines(i), c_defines(i)%text)
    end do
    if (size(addresses) > 0) options%defines = c_loc(addresses)
    call report(c_kernel_create(device%handle, options, kernel%handle), stat, errmsg)
end subroutine

! `name` is the binding label of a BIND(C) subroutine in a .so, or a kernel of a .c file.
subroutine ferry_kernel_load(device, path, kernel, name, defines, stat, errmsg, instance)
    type(ferry_device), intent(in) :: device
    character(*), intent(in) :: path
    type(ferry_kernel), intent(out) :: kernel
    character(*), intent(in), optional :: name, defines(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer, intent(in), optional :: instance
    call create_kernel(device, kernel, path=path, name=name, defines=defines, stat=stat, &
                       errmsg=errmsg, instance=instance)
end subroutine

! `source` is the text of a C file.
subroutine ferry_kernel_build(device, source, kernel, name, defines, stat, errmsg, instance)
    type(ferry_device), intent(in) :: device
    character(*), intent(in) :: source
    type(ferry_kernel), intent(out) :: kernel
    character(*), intent(in), optional :: name, defines(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer, intent(in), optional :: instance
    call create_kernel(device, kernel, source=source, name=name, defines=defines, stat=stat, &
                       errmsg=errmsg, instance=instance)
end subroutine

subroutine ferry_kernel_describe(kernel, info, stat, errmsg)
    type(ferry_kernel), intent(in) :: kernel
    type(ferry_kernel_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_kernel_info) :: c

    c%struct_size = c_sizeof(c)
    call report(c_kernel_describe(kernel%handle, c), stat, errmsg)
    info%name = from_c(c%name)
    info%has_statics = c%has_statics /= 0
end subroutine

subroutine ferry_kernel_unload(kernel, stat, errmsg)
    type(ferry_kernel), intent(inout) :: kernel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report_release(c_kernel_unload(kernel%handle), kernel%handle, stat, errmsg)
end subroutine

! A negative `items` counts as 0, as in a DO loop.
subroutine launch_int64(queue, kernel, items, args, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_kernel), intent(in) :: kernel
    integer(int64), intent(in) :: items
    type(ferry_arg), intent(in), target :: args(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_arg) :: c(size(args))
    type(ferry_signal) :: signal
    integer :: status

    if (.not. opened(args, c, "argument", done, stat, errmsg)) return
    status = c_launch(queue%handle, kernel%handle, max(items, 0_int64), c, &
                      size(c, kind=c_size_t), signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine

subroutine launch_int32(queue, kernel, items, args, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_kernel), intent(in) :: kernel
    integer(int32), intent(in) :: items
    type(ferry_arg), intent(in) :: args(:)
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call launch_int64(queue, kernel, int(items, int64), args, done, stat, errmsg)
end subroutine

! `blocks` and `threads` have 1 to 3 extents each.
subroutine ferry_launch_grid(queue, kernel, blocks, threads, args, shared_bytes, done, stat, errmsg)
    type(ferry_queue), intent(in) :: queue
    type(ferry_kernel), intent(in) :: kernel
    integer, intent(in) :: blocks(:), threads(:)
    type(ferry_arg), intent(in), target :: args(:)
    integer(int64), intent(in), optional :: shared_bytes
    type(ferry_signal), intent(out), optional :: done
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_arg) :: c(size(args))
    type(c_grid) :: grid
    type(ferry_signal) :: signal
    integer :: status

    grid%shared_bytes = bytes_or_zero(shared_bytes)
    if (min(size(blocks), size(threads)) < 1 .or. max(size(blocks), size(threads)) > 3 .or. &
        any(blocks < 0) .or. any(threads < 0) .or. grid%shared_bytes < 0) then
        call refuse(not_a_grid, "the grid", done, stat, errmsg)
        return
    end if
    if (.not. opened(args, c, "argument", done, stat, errmsg)) return
    grid%blocks(:size(blocks)) = blocks
    grid%threads(:size(threads)) = threads
    status = c_launch_grid(queue%handle, kernel%handle, grid, c, size(c, kind=c_size_t), signal)
    call report_work(status, signal, done, stat, errmsg)
end subroutine
