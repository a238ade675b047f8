#include "tests/kernels/covering.hpp"

namespace gemmsmith {
namespace {

constexpr Cover covers[] = {
    // The copy engine.
    {"TmaWideLines", R"(contraction: "mk,nk->mn", sizes: {m: 300, n: 200, k: 264})",
     "wgmma,m=128,n=128,k=64,warps=8,stages=3,pieces=4,buffers=2",
     "a:tma a:k-major a:swizzle128 b:tma b:k-major b:swizzle128 c:tma d:tma d:columns reused-buffers cooperative"},
    {"TmaWideLinesTransposed", R"(contraction: "km,kn->mn", sizes: {m: 264, n: 200, k: 100}, type: f16)",
     "wgmma,m=128,n=128,k=32,swap=yes,warps=4,teams=2,stages=3,pieces=2,buffers=2",
     "a:outer-major a:swizzle128 a:boxes b:outer-major b:swizzle128 c:tma d:tma d:rows ping-pong moves-registers"},
    {"TmaLinesOf64Bytes", R"(contraction: "mk,kn->mn", sizes: {m: 400, n: 200, k: 72})",
     "wgmma,m=192,n=96,k=32,warps=12,pieces=3", "a:k-major a:swizzle64 b:outer-major b:swizzle64 d:swizzle64"},
    {"TmaLinesOf32Bytes", R"(contraction: "mk,kn->mn", sizes: {m: 330, n: 104, k: 104})",
     "wgmma,m=64,n=48,k=48,warps=4,teams=3", "a:k-major a:swizzle32 b:outer-major b:swizzle32 d:tma d:unswizzled"},
    {"TmaLinesOf16Bytes", R"(contraction: "lmk,lkn->mn", sizes: {m: 130, n: 56, k: 24, l: 5}, type: f16)",
     "wgmma,m=64,n=24,k=8x4,warps=4", "a:k-major a:unswizzled a:rank3 b:outer-major b:unswizzled d:tma"},
    {"TmaFiveDimensions", R"(contraction: "ylzkx,nkl->zynx", sizes: {x: 24, y: 5, z: 3, k: 10, l: 16, n: 40})",
     "wgmma,m=8x4x2,n=16,k=8x4,swap=yes,warps=4", "a:rank5 a:outer-major b:rank3 d:rank4 d:rows"},
    {"TmaRestOfManyAxes", R"(contraction: "pmqlk,qlnpk->qpmn", sizes: {p: 2, q: 3, l: 2, m: 70, n: 24, k: 40})",
     "wgmma,m=64,n=16,k=32,warps=4", "a:rest b:rest c:rest d:rest d:swizzle32"},
    {"TmaZeroAndOverlappingStrides",
     R"(contraction: "mkl,nk->mn", sizes: {m: 150, n: 40, k: 40, l: 3}, a: {strides: [8, 1, 1280]}, c: {strides: [0, 1]})",
     "wgmma,m=64,n=32,k=32x2,warps=4", "a:overlapping b:zero-stride c:zero-stride"},

    // Clusters.
    {"ClusterAlongM", R"(contraction: "mk,nk->mn", sizes: {m: 300, n: 104, k: 136})",
     "wgmma,m=64,n=48,k=64,warps=4,teams=2,cluster=2", "b:multicast odd-tiles ping-pong"},
    {"ClusterAlongN", R"(contraction: "bkm,bkn->bmn", sizes: {b: 2, m: 200, n: 88, k: 72})",
     "wgmma,m=128,n=32,k=32,warps=8,stages=4,cluster=1x2", "a:multicast odd-tiles cooperative"},
    {"ClusterOfFourWithASplitSum", R"(contraction: "mk,kn->mn", sizes: {m: 170, n: 136, k: 232})",
     "wgmma,m=64,n=48,k=32,d=workspace,warps=4,cluster=2x2,split=3",
     "a:multicast b:multicast odd-tiles split d:workspace d:tma"},

    // Gathers, and stores by threads.
    {"GatherWords", R"(contraction: "mk,kn->mn", sizes: {m: 150, n: 104, k: 152}, a: {strides: [-160, 1]})",
     "wgmma,m=64,n=64,k=32,a=gather,b=gather,d=threads,warps=4,producers=3,stages=4,pieces=2,buffers=2",
     "a:vectors16 b:vectors16 c:vectors16 d:vectors16 producers"},
    {"GatherHalfWords", R"(contraction: "km,nk->mn", sizes: {m: 140, n: 68, k: 76}, type: f16)",
     "wgmma,m=64,n=32,k=32,a=gather,b=gather,d=threads,warps=4,teams=2,producers=2,pieces=2",
     "a:vectors8 a:outer-major b:vectors8 b:k-major c:vectors8 d:vectors8 ping-pong"},
    {"GatherPairs", R"(contraction: "lmk,lnk->mn", sizes: {m: 131, n: 33, k: 2, l: 37}, d: {strides: [70, 2]})",
     "wgmma,m=64,n=24,k=2x16,a=gather,b=gather,d=threads,warps=4", "a:vectors4 b:vectors4 c:vectors2 d:vectors2"},
    {"GatherShifted", R"(contraction: "mk,kn->mn", sizes: {m: 141, n: 77, k: 83}, a: {offset: 3}, d: {offset: 1})",
     "wgmma,m=128,n=32,k=64,a=gather,b=gather,d=threads,warps=8,producers=2",
     "a:shifted a:k-major b:shifted b:outer-major c:shifted d:shifted d:columns"},
    {"GatherElementsBesideTma",
     R"(contraction: "mk,nk->mn", sizes: {m: 75, n: 135, k: 72}, b: {strides: [150, -2]}, in_place: true)",
     "wgmma,m=64,n=40,k=32,swap=yes,a=gather,d=threads,warps=4", "a:vectors2 b:tma d:shifted d:rows"},
    {"GatherAlongJoinedAxes", R"(contraction: "xlyk,lzkw->yzxw", sizes: {x: 9, y: 15, z: 5, w: 8, k: 8, l: 9})",
     "wgmma,m=64,n=32,k=32,a=gather,b=gather,d=threads,warps=4", "joined a:nonlinear b:nonlinear d:nonlinear"},

    // Operands that stay in the ring.
    {"ResidentInACluster", R"(contraction: "mk,nk->mn", sizes: {m: 1040, n: 24, k: 56})",
     "wgmma,m=64,n=32,k=32,warps=4,teams=2,stages=4,cluster=2", "b:resident b:multicast odd-tiles"},
    {"ResidentGather", R"(contraction: "mk,nk->mn", sizes: {m: 50, n: 200, k: 44})",
     "wgmma,m=64,n=16,k=16,a=gather,b=gather,warps=4,producers=2,stages=3", "a:resident producers"},

    // Packs.
    {"PackBothWays", R"(contraction: "km,nk->mn", sizes: {m: 133, n: 72, k: 301}, b: {offset: 1})",
     "wgmma,m=64,n=64,k=64,a=pack-k,b=pack-outer,warps=4", "a:workspace a:k-major b:workspace b:outer-major"},
    {"PackAJoinedBatchThatRepeats", R"(contraction: "mbk,bnk->bxmn", sizes: {b: 3, x: 3, m: 50, n: 24, k: 40})",
     "wgmma,m=64,n=24,k=16,batch=2,a=pack-k,b=gather,warps=8", "a:workspace joined batch-side"},

    // Epilogues.
    {"WideOutputFromNarrowC",
     R"(contraction: "mk,nk->mn", sizes: {m: 150, n: 100, k: 40}, types: {a: bf16, b: bf16, c: bf16, d: f32})",
     "wgmma,m=64,n=64,k=32,warps=4,teams=2,pieces=4,buffers=2", "c:own-type c:vectors8 d:tma"},
    {"NarrowOutputFromWideC",
     R"(contraction: "mk,nk->mn", sizes: {m: 150, n: 101, k: 40}, types: {a: f16, b: f16, c: f32, d: f16})",
     "wgmma,m=64,n=72,k=32,d=threads,warps=4,pieces=3,buffers=3", "c:own-type c:shifted d:shifted d:unswizzled"},
    {"TransposedC", R"(contraction: "mk,nk->mn", sizes: {m: 150, n: 152, k: 40}, c: {strides: [1, 150]})",
     "wgmma,m=64,n=72,k=32,warps=4", "c:vectors2 d:tma d:unswizzled"},
    {"ScatteredStaging", R"(contraction: "bmk,bnk->mnb", sizes: {b: 7, m: 70, n: 20, k: 40})",
     "wgmma,m=64,n=16,k=32,batch=4,d=threads,warps=8", "d:scattered batch-side a:tma"},
    {"BatchSideByTma",
     R"(contraction: "bkm,bkn->bmn", sizes: {b: 9, m: 56, n: 40, k: 40}, types: {a: f16, b: f16, d: f32})",
     "wgmma,m=64,n=32,k=16,batch=2,warps=4", "batch-side b:outer-major c:tma d:tma"},
    {"BroadcastThroughWorkspace", R"(contraction: "mk,nk->nxm", sizes: {x: 3, m: 70, n: 131, k: 40})",
     "wgmma,m=64,n=40,k=32,d=workspace,warps=4", "broadcast d:workspace"},
    {"TensorCoresOnADot", R"(contraction: "k,k->", sizes: {k: 1001})",
     "wgmma,m=64,n=8,k=64,d=workspace,warps=4,teams=2,split=7", "split a:tma b:tma"},

    // The FP64 tensor cores.
    {"MmaWords", R"(contraction: "mk,kn->mn", sizes: {m: 150, n: 70, k: 70}, type: f64)",
     "mma,m=64,n=32,k=16,a=gather,b=gather,d=threads,warps=2x2,stages=3,pieces=2",
     "a:vectors16 a:k-major b:vectors16 b:outer-major d:vectors16 reused-buffers"},
    {"MmaElementsInABatch", R"(contraction: "bkm,bnk->bmn", sizes: {b: 5, m: 27, n: 19, k: 21}, type: f64)",
     "mma,m=16,n=24,k=8,batch=2,swap=yes,a=gather,b=gather,d=threads,warps=2",
     "a:vectors8 b:vectors8 d:vectors8 d:rows batch-side"},
    {"MmaPackedWithASplitSum", R"(contraction: "lxky,nkl->xny", sizes: {x: 5, y: 7, n: 19, k: 9, l: 11}, type: f64)",
     "mma,m=32,n=16,k=16,a=pack-k,b=gather,d=workspace,warps=1x2,split=3", "a:workspace d:workspace joined split"},

    {"MmaComplexByTma", R"(contraction: "km,nk->mn", sizes: {m: 75, n: 51, k: 37}, type: c128, a: {conj: true})",
     "mma,m=32,n=32,k=8,warps=2x2,producers=1,stages=3,pieces=2", "f64_atom specialised a:tma a:conjugate d:tma"},
    {"MmaWidensF32", R"(contraction: "mk,kn->nm", sizes: {m: 140, n: 68, k: 76}, type: f32)",
     "mma,m=64,n=24,k=32,swap=yes,warps=4,teams=2,producers=1", "f64_atom ping-pong a:k-major b:outer-major d:rows"},
    {"MmaWidensPackedC64",
     R"(contraction: "km,kn->mn", sizes: {m: 75, n: 51, k: 37}, type: c64, a: {conj: true}, b: {conj: true})",
     "mma,m=32,n=16,k=16,a=pack-k,b=gather,d=threads,warps=2", "f64_atom a:workspace a:conjugate b:conjugate"},

    // Other types by wgmma.
    {"WgmmaMixedFp8", R"(contraction: "mk,nk->mn", sizes: {m: 150, n: 72, k: 400}, types: {a: e4m3, b: e5m2, d: bf16})",
     "wgmma,m=128,n=40,k=256,warps=4,teams=2", "a:tma b:tma matrix-moves"},
    {"WgmmaTransposedI8", R"(contraction: "km,kn->mn", sizes: {m: 150, n: 72, k: 150}, type: i8)",
     "wgmma,m=64,n=48,k=64,a=pack-k,b=gather,warps=4", "a:workspace b:vectors1 b:k-major d:tma"},
    {"WgmmaTf32",
     R"(contraction: "mk,kn->mn", sizes: {m: 150, n: 72, k: 76}, types: {a: f32, b: f32, d: f32, compute: tf32})",
     "wgmma,m=64,n=40,k=32,b=gather,warps=4", "a:tma a:rounded b:vectors4 b:rounded"},
    {"WgmmaTf32FromRegisters",
     R"(contraction: "km,nk->mn", sizes: {m: 152, n: 72, k: 76}, types: {a: f32, b: f32, d: f32, compute: tf32})",
     "wgmma,m=128,n=40,k=16,warps=4", "a:tma a:outer-major b:k-major"},
    {"WgmmaSplitF32",
     R"(contraction: "bkm,bnk->bmn", sizes: {b: 2, m: 150, n: 72, k: 75}, types: {a: f32, b: f32, d: f32, compute: split})",
     "wgmma,m=128,n=40,k=16,a=pack-k,b=pack-k,warps=4,cluster=2", "planes2 b:multicast"},
    {"WgmmaSplitC64",
     R"(contraction: "km,nk->mn", sizes: {m: 75, n: 51, k: 37}, types: {a: c64, b: c64, d: c64, compute: split},
        b: {conj: true})",
     "wgmma,m=64,n=24,k=16,a=pack-k,b=pack-k,d=threads,warps=4", "planes4"},

    // Narrow types by mma.sync.
    {"MmaBf16", R"(contraction: "mk,kn->mn", sizes: {m: 150, n: 104, k: 104})",
     "mma,m=64,n=48,k=32,a=gather,b=gather,d=threads,warps=2x2,stages=3",
     "mma_atom uniform a:k-major b:outer-major matrix-moves"},
    {"MmaF16TransposedInABatch", R"(contraction: "bkm,bnk->bmn", sizes: {b: 3, m: 56, n: 70, k: 104}, type: f16)",
     "mma,m=32,n=64,k=64,batch=2,a=gather,b=gather,d=threads,warps=2x2", "mma_atom a:outer-major b:k-major batch-side"},
    {"MmaTf32",
     R"(contraction: "km,nk->mn", sizes: {m: 76, n: 52, k: 44}, types: {a: f32, b: f32, d: f32, compute: tf32})",
     "mma,m=32,n=32,k=16,warps=2x2,producers=1", "mma_atom specialised a:outer-major b:k-major"},
    {"MmaI8", R"(contraction: "mk,nk->mn", sizes: {m: 75, n: 51, k: 147}, type: i8)",
     "mma,m=32,n=24,k=64,a=gather,b=gather,d=threads,warps=2", "mma_atom a:shifted"},
    {"MmaFp8", R"(contraction: "mk,nk->mn", sizes: {m: 75, n: 64, k: 144}, types: {a: e5m2, b: e4m3, d: e4m3})",
     "mma,m=32,n=32,k=64,a=gather,b=gather,d=threads,warps=2", "mma_atom d:vectors16"},

    // No tensor cores.
    {"FmaF32", R"(contraction: "km,nk->mn", sizes: {m: 76, n: 75, k: 44}, type: f32)",
     "fma,m=64,n=32,k=16,a=gather,b=gather,d=threads,warps=2x2", "fma_atom a:outer-major b:k-major"},
    {"FmaC128", R"(contraction: "mk,kn->mn", sizes: {m: 43, n: 35, k: 21}, type: c128, b: {conj: true})",
     "fma,m=32,n=16,k=8,a=gather,b=gather,d=threads", "fma_atom a:k-major b:outer-major b:conjugate"},
    {"FmaFp8Fnuz",
     R"(contraction: "mk,kn->mn", sizes: {m: 43, n: 80, k: 48}, types: {a: e4m3fnuz, b: e5m2fnuz, d: f16})",
     "fma,m=32,n=32,k=16,a=gather,b=gather,d=threads,pieces=2", "fma_atom b:outer-major"},

    // Sums that blocks share.
    {"ClusterAlongK", R"(contraction: "mk,nk->mn", sizes: {m: 150, n: 72, k: 232})",
     "wgmma,m=128,n=48,k=32,warps=8,stages=3,cluster=1x1x3,pieces=2", "cluster-sum c:tma d:tma"},
    {"ClusterAlongKOfUniformWarps", R"(contraction: "mk,nk->mn", sizes: {m: 43, n: 35, k: 150}, type: f64)",
     "mma,m=32,n=32,k=16,a=gather,b=gather,d=workspace,warps=2x2,cluster=1x1x2,pieces=2,split=2",
     "cluster-sum uniform split"},
    {"StreamInACluster", R"(contraction: "mk,nk->mn", sizes: {m: 300, n: 104, k: 328})",
     "wgmma,m=64,n=48,k=32,warps=4,stages=3,cluster=2,pieces=2,stream=yes", "tail b:multicast odd-tiles c:tma"},
    {"StreamOfUniformWarps", R"(contraction: "bmk,bnk->bmn", sizes: {b: 7, m: 43, n: 35, k: 75}, type: c64)",
     "mma,m=16,n=16,k=8,a=gather,b=gather,d=threads,warps=1x2,stream=yes", "tail uniform"},

    // The direct family, in every type. Its sharing lists the modes of M, N, K and the batch, in that order.
    {"DirectF16", R"(contraction: "mk,k->m", sizes: {m: 70, k: 1000}, type: f16)", "direct,sharing=1x4x2/8x32",
     "a:vectors16 b:vectors16 shared-sum"},
    {"DirectBf16", R"(contraction: "m,n->mn", sizes: {m: 37, n: 203}, b: {offset: 1})", "direct,sharing=1x5x2/8x5",
     "b:shifted c:shifted d:vectors2 spare-threads"},
    {"DirectF32", R"(contraction: "km,kn->mn", sizes: {m: 3, n: 20, k: 777}, type: f32)",
     "direct,sharing=1x1x3/4x2/1x16x2,split=5", "split"},
    {"DirectF64", R"(contraction: "bmk,bkn->bmn", sizes: {b: 100, m: 3, n: 4, k: 3}, type: f64)",
     "direct,sharing=1x3/2x2/1x1x3/1x8", "b:vectors16 d:vectors16 spare-threads"},
    {"DirectC64", R"(contraction: "xpz,rp->xrz", sizes: {x: 9, p: 2, r: 2, z: 50}, type: c64, b: {conj: true})",
     "direct,sharing=1x1x2/2x16/1x2/1x1x2", "a:conjugate b:vectors16"},
    {"DirectC128", R"(contraction: "kl,lk->x", sizes: {x: 3, k: 21, l: 13}, type: c128, b: {conj: true})",
     "direct,sharing=1x4/1x2x2/1x3", "b:conjugate shared-sum spare-threads"},
    {"DirectI8", R"(contraction: "mk,nk->mn", sizes: {m: 21, n: 8, k: 147}, type: i8, b: {strides: [148, 1]})",
     "direct,sharing=1x8/4/16x4", "a:shifted d:vectors16 shared-sum"},
    {"DirectFp8", R"(contraction: "m,m->m", sizes: {m: 2000}, types: {a: e4m3, b: e5m2, c: bf16, d: e4m3})",
     "direct,sharing=8x32x2", "a:vectors8 c:vectors16 d:vectors8"},
    {"DirectFp8Fnuz", R"(contraction: ",->", sizes: {}, types: {a: e5m2fnuz, b: e4m3fnuz, c: e4m3fnuz, d: e5m2fnuz})",
     "direct", "a:vectors1 d:vectors1"},
    {"DirectStagedTinyMatrices", R"(contraction: "bmk,bkn->bmn", sizes: {b: 101, m: 3, n: 3, k: 3}, type: f32)",
     "direct,sharing=1x3/1x1x3/1x1x3/1x20,staged=abd", "a:staged16 b:staged16 d:staged16 spare-threads"},
    {"DirectStagedTranspose", R"(contraction: "km,mk->m", sizes: {m: 70, k: 45}, d: {offset: 1})",
     "direct,sharing=1x8x2/1x8x2,staged=abd", "a:staged4 b:staged2 d:staged2 shared-sum"},
};

}  // namespace

std::span<const Cover> covering_set() { return covers; }

}  // namespace gemmsmith
