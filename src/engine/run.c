/* Running a plan: dealing tasks to threads, and handing finished ones to a write callback. */
#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pool.h"
#include "engine/stages.h"
#include "spec/mesh.h"

/* Waking a thread costs as much as this much work saves. */
#define LEAST_BYTES_PER_THREAD (UINT64_C(512) << 10)

typedef struct run {
    const tw_plan *plan;
    const twi_input *inputs;
    const twi_output *output;
    tw_size2d task_size, task_grid;
    uint64_t slice_width;
    bool streaming;
    twi_buffers *buffers; /* One for each thread of a plan that stages. */
    atomic_uint_fast64_t bytes_done;
} run;

static uint64_t bytes_of_columns(const twi_target *target, uint64_t columns) {
    return columns / target->tile.width * target->tile_bytes;
}

static twi_rect task_rect(const run *job, uint64_t index) {
    const tw_size2d whole = job->plan->target.physical;
    const uint64_t top = index / job->task_grid.width * job->task_size.height;
    const uint64_t left = index % job->task_grid.width * job->task_size.width;
    return (twi_rect){top, left, twi_min(job->task_size.height, whole.height - top),
                      twi_min(job->task_size.width, whole.width - left)};
}

/* Where a task's rectangle of one piece begins in the output. */
static uint64_t output_offset(const twi_target *target, uint64_t piece, twi_rect task) {
    const uint64_t pitch = bytes_of_columns(target, target->physical.width);
    const uint64_t within =
        task.top / target->tile.height * pitch + bytes_of_columns(target, task.left);
    return target->start + piece * target->piece_bytes + (target->dense ? within : 0);
}

static tw_status write_out(const run *job, const uint8_t *bytes, uint64_t piece, twi_rect task,
                           tw_error *error) {
    const twi_target *target = &job->plan->target;
    const uint64_t offset = output_offset(target, piece, task);
    const uint64_t pitch = bytes_of_columns(target, target->physical.width);
    const uint64_t strips = task.height / target->tile.height;
    const bool contiguous = task.width == target->physical.width;
    const size_t count = bytes_of_columns(target, task.width) * (contiguous ? strips : 1);
    for (uint64_t strip = 0; strip < (contiguous ? 1 : strips); strip++) {
        TWI_TRY(job->output->write(job->output->user, offset + strip * pitch, bytes + strip * count,
                                   count, error));
    }
    return TW_OK;
}

static tw_status report_progress(run *job, uint32_t thread, uint64_t bytes, tw_error *error) {
    const twi_output *output = job->output;
    if (output->progress) {
        const uint64_t done = atomic_fetch_add(&job->bytes_done, bytes) + bytes;
        if (thread == 0 && !output->progress(output->user, done)) {
            return twi_fail(error, TW_ERROR_CANCELLED, "cancelled");
        }
    }
    return TW_OK;
}

static tw_status fill_slice(twi_worker *worker, uint64_t piece, twi_rect slice, uint8_t *out) {
    const tw_plan *plan = worker->plan;
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        worker->piece_origin[dim] = 0;
    }
    if (plan->target.piece_count > 1) {
        twi_piece_origin(plan->target.spec, piece, worker->piece_origin);
    }
    worker->task = slice;
    worker->out = out;
    worker->streams_groups = worker->streaming && plan->only_moves &&
                             ((uintptr_t)out | worker->out_pitch) % TWI_GROUP == 0;
    TWI_TRY(twi_read_boxes(worker));
    twi_run_task(worker);
    return worker->status;
}

/* A task is one rectangle of some sibling pieces. With a callback, it gathers them in a buffer. */
static tw_status run_task(void *user, uint64_t index, uint32_t thread, tw_error *error) {
    run *job = user;
    const tw_plan *plan = job->plan;
    const twi_target *target = &plan->target;
    const twi_siblings siblings = plan->siblings;
    const uint64_t tasks_per_piece = job->task_grid.height * job->task_grid.width;
    const uint64_t family = index / tasks_per_piece;
    const uint64_t first_piece =
        family / siblings.stride * siblings.stride * siblings.count + family % siblings.stride;
    const twi_rect task = task_rect(job, index % tasks_per_piece);
    const uint64_t strip_bytes = bytes_of_columns(target, task.width);
    const uint64_t task_bytes = task.height / target->tile.height * strip_bytes;

    twi_worker worker;
    worker.plan = plan;
    worker.inputs = job->inputs;
    worker.buffers = job->buffers ? &job->buffers[thread] : NULL;
    worker.status = TW_OK;
    worker.error = error;
    worker.streaming = job->streaming;
    worker.ahead = (twi_prefetch){0};
    worker.table.spec = NULL;
    twi_buffer *gathered = job->output->write && worker.buffers ? &worker.buffers->output : NULL;
    if (gathered && !twi_buffer_reserve(plan, gathered, siblings.count * task_bytes)) {
        return twi_out_of_memory(error);
    }
    worker.out_pitch = gathered ? strip_bytes : bytes_of_columns(target, target->physical.width);

    for (uint64_t done = 0; done < task.width; done += job->slice_width) {
        const twi_rect slice = {task.top, task.left + done, task.height,
                                twi_min(job->slice_width, task.width - done)};
        for (uint64_t i = 0; i < siblings.count; i++) {
            const uint64_t piece = first_piece + i * siblings.stride;
            uint8_t *out = gathered
                               ? gathered->data + i * task_bytes + bytes_of_columns(target, done)
                               : (uint8_t *)job->output->data + output_offset(target, piece, slice);
            TWI_TRY(fill_slice(&worker, piece, slice, out));
        }
    }
    for (uint64_t i = 0; gathered && i < siblings.count; i++) {
        TWI_TRY(write_out(job, gathered->data + i * task_bytes, first_piece + i * siblings.stride,
                          task, error));
    }
    return report_progress(job, thread, siblings.count * task_bytes, error);
}

static tw_status check_callbacks(const tw_plan *plan, const twi_input *inputs,
                                 const twi_output *output, tw_error *error) {
    bool any = output->write != NULL;
    for (size_t i = 0; i < plan->loader_count; i++) {
        any |= inputs[plan->loaders[i].source.input].read != NULL;
    }
    if ((any && !plan->streamed) || (output->write && !plan->target.dense)) {
        return twi_invalid(error, "callbacks need a streamed plan with a dense destination");
    }
    return TW_OK;
}

static uint32_t useful_threads(const tw_context *context, const tw_plan *plan) {
    const twi_target *target = &plan->target;
    const uint64_t work = target->physical.height * target->physical.width * target->piece_count *
                          plan->widest_element;
    const uint64_t allowed =
        twi_min(tw_context_threads(context), plan->threads ? plan->threads : UINT32_MAX);
    return (uint32_t)twi_max(twi_min(allowed, work / LEAST_BYTES_PER_THREAD), 1);
}

/* The system clears a page on its first touch, which leaves a small one in the cache. Writing past
 * the cache would then cost more, not less. */
static bool should_stream(const tw_plan *plan, const twi_output *output) {
    const twi_target *target = &plan->target;
    return plan->bypasses_cache && !output->write && target->dense &&
           !twi_has_fresh_small_pages((uint8_t *)output->data + target->start,
                                      target->piece_bytes * target->piece_count);
}

static void free_buffers(const tw_allocator *allocator, twi_buffers *buffers, uint32_t count) {
    for (uint32_t i = 0; buffers && i < count; i++) {
        twi_free(allocator, buffers[i].staging.allocation);
        for (int kind = 0; kind < TWI_READ_AHEADS; kind++) {
            twi_free(allocator, buffers[i].read_aheads[kind].buffer.allocation);
        }
        twi_free(allocator, buffers[i].output.allocation);
        twi_free(allocator, buffers[i].staged);
    }
    twi_free(allocator, buffers);
}

tw_status twi_plan_run(tw_context *context, const tw_plan *plan, const twi_input *inputs,
                       const twi_output *output, tw_error *error) {
    const twi_target *target = &plan->target;
    if (target->piece_bytes == 0) {
        return TW_OK;
    }
    TWI_TRY(check_callbacks(plan, inputs, output, error));
    const uint32_t threads = useful_threads(context, plan);
    run job = {.plan = plan, .inputs = inputs, .output = output};
    job.streaming = should_stream(plan, output);
    job.task_size = twi_task_size(plan, threads);
    job.slice_width = twi_slice_width(plan, job.task_size);
    job.task_grid = (tw_size2d){twi_div_up(target->physical.height, job.task_size.height),
                                twi_div_up(target->physical.width, job.task_size.width)};
    if (plan->stages) {
        job.buffers = twi_alloc(&plan->allocator, threads, sizeof *job.buffers);
        if (!job.buffers) {
            return twi_out_of_memory(error);
        }
    }
    const uint64_t tasks =
        job.task_grid.height * job.task_grid.width * target->piece_count / plan->siblings.count;
    const tw_status status = twi_parallel_for(context, tasks, threads, run_task, &job, error);
    free_buffers(&plan->allocator, job.buffers, threads);
    return status;
}

tw_status twi_job_run(tw_context *context, const twi_job *job, const twi_input *inputs,
                      const twi_output *output, tw_error *error) {
    tw_plan *plan;
    TWI_TRY(twi_plan_create(context, job, &plan, error));
    const tw_status status = twi_plan_run(context, plan, inputs, output, error);
    tw_plan_free(plan);
    return status;
}
