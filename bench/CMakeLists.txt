file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(slotcomm-bench ${sources})
target_link_libraries(slotcomm-bench PRIVATE slotcomm)
# Its checks go byte by byte through hundreds of megabytes, so they must be vectorised.
set_source_files_properties(sweep.c PROPERTIES COMPILE_OPTIONS -O3)

add_executable(long-link link/long-link.c)

# bench/run builds these for each MPI. This target only tells clang-tidy how.
pkg_check_modules(MPI QUIET IMPORTED_TARGET ompi-c)
if(MPI_FOUND)
    file(GLOB sources CONFIGURE_DEPENDS mpi/*.c)
    add_library(mpi-programs OBJECT EXCLUDE_FROM_ALL ${sources})
    target_include_directories(mpi-programs PRIVATE ../examples)
    target_link_libraries(mpi-programs PRIVATE PkgConfig::MPI)
endif()
