/* A user of the fake PyTorch, built as a program and as a plugin. Each launch has a grid of its
 * own. */
#include <alloca.h>
#include <cerrno>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdexcept>

#include "tests/e2e/programs/scenario.h"
#include "tests/fakes/torch/torch.h"

using namespace at::_ops;
using namespace torch::autograd;

static CUcontext context;
static CUfunction kernel;
static std::vector<std::unique_ptr<Node>> graph;

static Body launcher(unsigned grid) {
    return [grid] {
        CHECK(cuCtxSetCurrent(context));
        CHECK(cuLaunchKernel(kernel, grid, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr));
    };
}

extern "C" void start(unsigned words, bool is_shared) {
    header_words = words;
    has_weak_pointer = is_shared;
    context = use_device(0);
    kernel = load_kernel("work");
}

/* Prints the name of the file whose function the model calls for a sequence number. */
extern "C" void print_callee() {
    Dl_info callee;
    REQUIRE(dladdr(reinterpret_cast<void *>(at::sequence_number::get_and_increment), &callee));
    puts(strrchr(callee.dli_fname, '/') + 1);
}

extern "C" void run_operators() {
    void (*const operators[])(const Body &) = {mm::call, add__Tensor::call, sum_dim_IntList::call};
    for (unsigned i = 0; i < 2 * COUNT(operators); i++) {
        operators[i % COUNT(operators)](launcher(1 + i % COUNT(operators)));
    }
    mm::call([] { add__Tensor::call(launcher(4)); });
    launcher(5)();
}

__attribute__((noinline)) static void launch_below(size_t bytes) {
    static_cast<volatile char *>(alloca(bytes + 1))[0] = 0;
    mm::call(launcher(1));
}

/* Every launch is at another depth in the stack. */
extern "C" void run_at_many_depths(unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        launch_below(size_t{32} * i);
    }
}

extern "C" void make_node(unsigned grid) {
    errno = EDOM;
    graph.emplace_back(new generated::MmBackward0([grid] { mm::call(launcher(grid)); }));
    REQUIRE(errno == EDOM);
}

extern "C" void drop_nodes(unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        generated::MmBackward0 unused(nullptr);
    }
}

extern "C" void push_range() {
    nvtxRangePushA("step");
}

extern "C" void run_backward() {
    generated::MmBackward0 failing([] { throw std::runtime_error("as planned"); });
    AccumulateGrad accumulating(launcher(9));
    std::vector<Node *> nodes = {&failing};
    for (const auto &node : graph) {
        nodes.push_back(node.get());
    }
    nodes.push_back(&accumulating);
    GIVES(1, backward(nodes));
    graph.clear();
}

int main() {
    start(1, false);
    run_operators();
    make_node(6);
    run_backward();
}
