// Adds a number to the first word of each of a run of records: the first clusters of items that have moved.
import deltaview;

struct Arguments
{
    Ref<uint> records;
    uint count, stride, amount;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint record = threadNumber(id);
    if (record < arguments.count)
        arguments.records[record * arguments.stride] = arguments.records[record * arguments.stride] + arguments.amount;
}
