! SPDX-License-Identifier: GPL-2.0
! Two regions, one with a name that is padded with blanks.
program marked
  implicit none
  character(len=16) :: padded = "outer"
  integer :: i

  call likwid_markerInit()
  call likwid_markerStartRegion(padded)
  do i = 1, 5
    call likwid_markerStartRegion("empty")
    call likwid_markerStopRegion("empty")
  end do
  call likwid_markerStopRegion("outer")
  call likwid_markerClose()
end program
