// quadrants.c in C++, where std::unique_ptr releases the handles and a failure is an exception.
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <talus/talus.h>
#include <vector>

template <typename T>
using handle = std::unique_ptr<T, void (*)(T *)>;

static void check(talus_status status) {
    if (status != TALUS_OK)
        throw std::runtime_error(talus_error());
}

// For calls whose last argument receives a handle.
template <typename T, typename Call, typename... Arguments>
static handle<T> make(void (*destroy)(T *), Call call, Arguments... arguments) {
    T *made = nullptr;
    check(call(arguments..., &made));
    return {made, destroy};
}

static handle<talus_array> wrap(const float *values, std::vector<int64_t> shape) {
    return make(talus_array_destroy, talus_array_wrap, values, TALUS_F32, int32_t(shape.size()), shape.data());
}

int main() {
    const char *network = R"({"loss": "cross_entropy", "train": {"steps": 500, "lr": 0.03}, "layers": [
        {"type": "dense", "units": 16, "activation": "relu"}, {"type": "dense", "units": 2}]})";
    const float points[] = {1, 1, 1, -1, -1, 1, -1, -1}, same_sign[] = {1, 0, 0, 1};
    auto x = wrap(points, {4, 2}), y = wrap(same_sign, {4});
    const talus_array *arrays[] = {x.get(), y.get()};
    auto data = make(talus_data_destroy, talus_data_from_arrays, arrays, 2);
    auto model = make(talus_model_destroy, talus_model_create, network, nullptr);
    check(talus_train(model.get(), data.get(), nullptr, nullptr));
    auto answer = make(talus_array_destroy, talus_predict, model.get(), arrays, 1, nullptr);
    talus_array_info found{};
    found.size = sizeof found;
    check(talus_array_get_info(answer.get(), &found));
    for (int i = 0; i < 4; i++)
        std::printf("point %d: same sign %.2f\n", i, static_cast<const float *>(found.values)[2 * i + 1]);
}
