# ./rocblas-bench -f gemm -m 1 -n 2 -k 3
GlobalParameters: {DataInitTypeAlpha: 17, DataInitTypeBeta: 0, DataInitTypeBeta: 1}
BenchmarkProblems:
  - - {OperationType: GEMM, DataType: h, DestDataType: s, TransposeA: True, TransposeB: False, Batched: True}
    - ForkParameters:
        - DepthU: [8, 16]
      BenchmarkFinalParameters:
        - ProblemSizes:
            - Exact: [5, 6, 2, 7, 8, 9, 10, 0]
            - Range: [[4, 8], 0, [1], [3]]
            - Exact: [4, 4, 1, 3]
  - - OperationType: TensorContraction
      DataType: 4xi8
      DestDataType: I
      NumIndicesC: 2
      IndexAssignmentsA: [0, 2, 3]
      IndexAssignmentsB: [3, 2, 1]
      SetConstStrideB: [[1, 0]]
      MirrorDimsA: [2]
      UseBeta: False
    - BenchmarkFinalParameters:
        - ProblemSizes:
            - Exact: {sizes: [3, 4, 5, 2], stridesA: [-1, 4], stridesD: [2], count: 9}
  - - OperationType: ConvolutionForward
      DataType: s
      ConvolutionConfig: [Filter: 3xN, Stride: 2x1, Dilation: 1x2, PadStart: 0x0]
    - BenchmarkFinalParameters:
        - ProblemSizes:
            - Conv: {n: 2, c: 3, k: 4, h: 9, w: 8, x: 2}
