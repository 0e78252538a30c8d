#include "support/lapack.hpp"

#include <algorithm>
#include <tuple>
#include <type_traits>

#include "support/blas_memory.hpp"
#include "support/blas_threads.hpp"

namespace hedgerow::lapack {
namespace {

struct Routines {
  void* gemm;
  void* symm;
  void* syrk;
  void* trmm;
  void* trsm;
  void* trsv;
  void* potrf;
  void* trtri;
  void* lauum;
} routines;

template <class T>
auto to_fortran_type(T value) {
  if constexpr (std::is_same_v<T, size_t>) {
    return static_cast<int>(value);
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<char>(value);
  } else {
    return value;
  }
}

// Fortran takes every argument by address.
template <class T>
auto* get_address(T& value) {
  if constexpr (std::is_pointer_v<T>) {
    return value;
  } else {
    return &value;
  }
}

template <class... Arguments>
void call_routine(void* routine, Arguments... arguments) {
  const BlasThreadGuard thread_guard;
  const BlasMemoryGuard memory_guard;
  std::tuple values{to_fortran_type(arguments)...};
  std::apply(
      [&](auto&... value) {
        reinterpret_cast<void (*)(decltype(get_address(value))...)>(routine)(get_address(value)...);
      },
      values);
}

// BLAS refuses a stride of 0, even for an empty matrix.
size_t get_leading_dimension(MatrixView a) { return std::max<size_t>(a.stride, 1); }

}  // namespace

void load(void* (*find)(const char* library, const char* name)) {
  routines = {
      .gemm = find("blas", "dgemm"),
      .symm = find("blas", "dsymm"),
      .syrk = find("blas", "dsyrk"),
      .trmm = find("blas", "dtrmm"),
      .trsm = find("blas", "dtrsm"),
      .trsv = find("blas", "dtrsv"),
      .potrf = find("lapack", "dpotrf"),
      .trtri = find("lapack", "dtrtri"),
      .lauum = find("lapack", "dlauum"),
  };
}

void gemm(double alpha, MatrixView a, Transpose transpose_a, MatrixView b, Transpose transpose_b, double beta,
          MatrixView c) {
  const size_t inner_size = transpose_a == kNoTranspose ? a.n_columns : a.n_rows;
  call_routine(routines.gemm, transpose_a, transpose_b, c.n_rows, c.n_columns, inner_size, alpha, a.data,
               get_leading_dimension(a), b.data, get_leading_dimension(b), beta, c.data, get_leading_dimension(c));
}

void symm(MatrixView symmetric, MatrixView b, MatrixView product) {
  call_routine(routines.symm, kLeft, 'L', b.n_rows, b.n_columns, 1.0, symmetric.data, get_leading_dimension(symmetric),
               b.data, get_leading_dimension(b), 0.0, product.data, get_leading_dimension(product));
}

void syrk(double alpha, MatrixView a, Transpose transpose, MatrixView c) {
  const size_t inner_size = transpose == kNoTranspose ? a.n_columns : a.n_rows;
  call_routine(routines.syrk, 'L', transpose, c.n_rows, inner_size, alpha, a.data, get_leading_dimension(a), 1.0,
               c.data, get_leading_dimension(c));
}

void trmm(Side side, double alpha, MatrixView triangle, Transpose transpose, MatrixView b) {
  call_routine(routines.trmm, side, 'L', transpose, 'N', b.n_rows, b.n_columns, alpha, triangle.data,
               get_leading_dimension(triangle), b.data, get_leading_dimension(b));
}

void trsm(Side side, MatrixView triangle, Transpose transpose, MatrixView b) {
  if (side == kLeft && b.n_columns <= 2) {  // trsm packs the triangle, which costs more than two trsv calls
    for (size_t j = 0; j < b.n_columns; ++j)
      call_routine(routines.trsv, 'L', transpose, 'N', b.n_rows, triangle.data, get_leading_dimension(triangle),
                   b.column(j), 1);
    return;
  }
  call_routine(routines.trsm, side, 'L', transpose, 'N', b.n_rows, b.n_columns, 1.0, triangle.data,
               get_leading_dimension(triangle), b.data, get_leading_dimension(b));
}

bool potrf(MatrixView a) {
  int info = 0;
  call_routine(routines.potrf, 'L', a.n_rows, a.data, get_leading_dimension(a), &info);
  return info == 0;
}

void trtri(MatrixView triangle) {
  int info = 0;
  call_routine(routines.trtri, 'L', 'N', triangle.n_rows, triangle.data, get_leading_dimension(triangle), &info);
}

void lauum(MatrixView triangle) {
  int info = 0;
  call_routine(routines.lauum, 'L', triangle.n_rows, triangle.data, get_leading_dimension(triangle), &info);
}

}  // namespace hedgerow::lapack
