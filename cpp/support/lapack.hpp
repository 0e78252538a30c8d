// BLAS and LAPACK, reached through the function pointers that SciPy exports. Matrices are column-major.
#pragma once

#include <cstddef>

namespace hedgerow {

struct MatrixView {
  double* data;
  size_t n_rows;
  size_t n_columns;
  size_t stride;  // elements between the starts of two columns

  double* column(size_t j) const { return data + j * stride; }
  double& operator()(size_t i, size_t j) const { return column(j)[i]; }
  MatrixView block(size_t i, size_t j, size_t rows, size_t columns) const {
    return {column(j) + i, rows, columns, stride};
  }
  MatrixView rows(size_t first, size_t count) const { return block(first, 0, count, n_columns); }
  MatrixView columns(size_t first, size_t count) const { return block(0, first, n_rows, count); }
};

namespace lapack {

// Must be called once before the functions below. `find` returns the named routine, which takes 32-bit integers.
void load(void* (*find)(const char* library, const char* name));

enum Side : char { kLeft = 'L', kRight = 'R' };
enum Transpose : char { kNoTranspose = 'N', kTranspose = 'T' };

// Triangular and symmetric matrices are read and written in their lower triangle only.
void gemm(double alpha, MatrixView a, Transpose transpose_a, MatrixView b, Transpose transpose_b, double beta,
          MatrixView c);
void symm(MatrixView symmetric, MatrixView b, MatrixView product);
void syrk(double alpha, MatrixView a, Transpose transpose, MatrixView c);  // c += alpha op(a) op(a)'
void trmm(Side side, double alpha, MatrixView triangle, Transpose transpose, MatrixView b);
void trsm(Side side, MatrixView triangle, Transpose transpose, MatrixView b);
bool potrf(MatrixView a);  // false if not positive definite
void trtri(MatrixView triangle);
void lauum(MatrixView triangle);

}  // namespace lapack
}  // namespace hedgerow
