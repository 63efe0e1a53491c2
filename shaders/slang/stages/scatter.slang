// Copies edited rows to their places, a word for each thread.
import deltaview;

struct Job
{
    uint firstThread;
    Ref<uint> rows; // null for a run from the first row
    Ref<uint> target;
    uint values; // a word of staging
    uint width;
    uint stride; // the words from one row of the target to the next
}

struct Arguments
{
    uint* staging;
    Ref<uint> jobs;
    uint jobCount, jobWords, threadCount;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id);
    if (thread >= arguments.threadCount)
        return;
    Job job = Ref<Job>(arguments.jobs.word)[search(arguments.jobs, arguments.jobCount, arguments.jobWords, thread)];
    uint word = thread - job.firstThread;
    uint place = job.rows.word != 0 ? job.rows[word / job.width] * job.stride + word % job.width : word;
    job.target[place] = arguments.staging[job.values + word];
}
