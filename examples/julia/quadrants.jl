# Teaches a small network whether a point's coordinates have the same sign, through the C API.
#     julia quadrants.jl
const talus = "libtalus"
const F32 = 0
const Handle = Ptr{Cvoid}

# A struct may end early: its size tells the library which fields it has.
struct TrainOptions
    size::Csize_t
    epochs::Int64
    steps::Int64
end

struct ArrayInfo
    size::Csize_t
    dtype::Cint
    rank::Int32
    shape::Ptr{Int64}
    count::Int64
    values::Ptr{Float32}
end

check(status) = status == 0 || error(unsafe_string(@ccall talus.talus_error()::Cstring))

# Julia's arrays are column-major, so talus sees the same memory with the axes reversed: the items come last here.
function wrap(values::Array{Float32}, array)
    shape = Int64[reverse(size(values))...]
    check(@ccall talus.talus_array_wrap(values::Ptr{Float32}, F32::Cint, ndims(values)::Int32, shape::Ptr{Int64},
                                        array::Ref{Handle})::Cint)
end

function main()
    network = """{"loss": "cross_entropy", "train": {"lr": 0.03}, "layers": [
                   {"type": "dense", "units": 16, "activation": "relu"}, {"type": "dense", "units": 2}]}"""
    points, same_sign = Float32[1 1 -1 -1; 1 -1 1 -1], Float32[1, 0, 0, 1]
    x, y, data, model, answer = (Ref(C_NULL) for _ in 1:5)
    GC.@preserve points same_sign try # an array borrows its values
        wrap(points, x)
        wrap(same_sign, y)
        check(@ccall talus.talus_data_from_arrays([x[], y[]]::Ptr{Handle}, 2::Int32, data::Ref{Handle})::Cint)
        check(@ccall talus.talus_model_create(network::Cstring, C_NULL::Handle, model::Ref{Handle})::Cint)
        options = TrainOptions(sizeof(TrainOptions), 0, 500)
        check(@ccall talus.talus_train(model[]::Handle, data[]::Handle, options::Ref{TrainOptions},
                                       C_NULL::Handle)::Cint)
        check(@ccall talus.talus_predict(model[]::Handle, [x[]]::Ptr{Handle}, 1::Int32, C_NULL::Handle,
                                         answer::Ref{Handle})::Cint)
        found = Ref(ArrayInfo(sizeof(ArrayInfo), 0, 0, C_NULL, 0, C_NULL))
        check(@ccall talus.talus_array_get_info(answer[]::Handle, found::Ref{ArrayInfo})::Cint)
        scores = unsafe_wrap(Array, found[].values, (2, 4))
        for i in 1:4
            println("point $i: same sign ", round(scores[2, i], digits = 2))
        end
    finally
        for array in (x, y, answer)
            @ccall talus.talus_array_destroy(array[]::Handle)::Cvoid
        end
        @ccall talus.talus_data_destroy(data[]::Handle)::Cvoid
        @ccall talus.talus_model_destroy(model[]::Handle)::Cvoid
    end
end

main()
