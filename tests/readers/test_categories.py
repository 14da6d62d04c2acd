import pytest

from tests.support.profiles import node, profile, write
from tfprof_etl.readers.categories import runtime_category, work_category
from tfprof_etl.schema.collectives import collective_name, communicates


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("MatMul",), "KERNEL"),
        (("psum", "fusion.3", "fusion"), "KERNEL"),
        (("psum", "ncclDevKernel_Sum(args)", "all-reduce-start"), "COLLECTIVE"),
        (("", "fusion.7", "all-reduce-scatter fusion"), "COLLECTIVE"),
        (("CollectiveReduceV2",), "COLLECTIVE"),
        (("", "void reduce_kernel<ncclLike>(int)"), "KERNEL"),
        (("MPI_Allgatherv",), "COLLECTIVE"),
        (("MPI_Reduce_local",), "KERNEL"),
        (("MPI_Send_init",), "KERNEL"),
        (("Cast", "MemcpyH2D"), "COPY"),
        (("Unknown", "copy-done.4"), "COPY"),
        (("Unknown", "infeed.1"), "INPUT"),
        (("IteratorGetNext",), "INPUT"),
        (("Dataset",), "FRAMEWORK"),
        (("MakeIterator",), "FRAMEWORK"),
        (("_Recv",), "FRAMEWORK"),
    ],
)
def test_the_category_of_some_work(names, expected):
    assert work_category(*names).name == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("hipExtModuleLaunchKernel", "LAUNCH"),
        ("cudaGraphLaunch_v10000", "LAUNCH"),
        ("cudaStreamSynchronize", "SYNC"),
        ("hipMemcpyWithStream", "SYNC"),
        ("cudaMemcpyAsync", "RUNTIME"),
        ("cudaEventQuery", "RUNTIME"),
        ("cudaStreamWaitEvent", "STREAM_WAIT"),
    ],
)
def test_the_category_of_a_runtime_call(call, expected):
    assert runtime_category(call).name == expected


COLLECTIVES = {
    "all_reduce": [
        "all-reduce-start", "psum", "NcclAllReduce", "HorovodAllreduce", "CollectiveReduceV2",
        "gloo:all_reduce", "flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport",
        "tensorrt_llm::kernels::oneShotAllReduceKernel", "vllm::cross_device_reduce_1stage",
    ],
    "all_gather": ["all_gather", "ncclDevKernel_AllGather_RING_LL", "userbuffers_fp16_sum_inplace_gpu_rr_ag"],
    "reduce_scatter": ["reduce-scatter", "psum_scatter", "userbuffers_fp16_sum_inplace_gpu_rr_rs_oop"],
    "permute": ["collective-permute-done", "ppermute"],
    "send_recv": ["ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t"],
    "ncclDevKernel_Generic": ["ncclDevKernel_Generic"],
}  # fmt: skip
OTHERS = [
    "reduce_sum",
    "All",
    "MatMul",
    "small_reduce",
    "aten::gather",
    "triton_poi_fused_all_gather_into_tensor_0",
]


@pytest.mark.parametrize(("name", "spellings"), COLLECTIVES.items())
def test_a_collective_has_one_name_in_every_library(name, spellings):
    assert all(map(communicates, spellings))
    assert set(map(collective_name, spellings)) == {name}


def test_sql_knows_the_same_collectives(store, tmp_path):
    store.ingest(write(tmp_path / "job/profile_1", profile(node("a", micros=[1]))))
    names = [*OTHERS, *(name for spellings in COLLECTIVES.values() for name in spellings)]
    found = store.query("SELECT name FROM (SELECT unnest($1) AS name) WHERE NOT is_collective(name)", [names])
    assert [row["name"] for row in found] == [name for name in names if not communicates(name)] == OTHERS
