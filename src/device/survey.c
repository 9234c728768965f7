#include "device/cpu/cpu.h"
#include "device/cuda/driver.h"
#include "device/probe/probe.h"

#include <stdlib.h>
#include <string.h>
#include <talus/devices.h>

typedef struct findings {
    int count;
    talus_finding items[2 * TL_MOST_DEVICES + 1];
} findings;

struct talus_survey {
    tl_probe probe; /* its arena holds the text */
    findings devices, libraries;
    const char *choice;
    bool out_of_memory;
};

/* Gives NULL for an empty text. */
static const char *keep(talus_survey *survey, const char *text) {
    if (!text || !text[0])
        return NULL;
    const char *copy = tl_arena_copy(&survey->probe.arena, text, strlen(text) + 1);
    survey->out_of_memory |= !copy;
    return copy;
}

static void add(talus_survey *survey, findings *list, talus_finding finding) {
    list->items[list->count++] = (talus_finding){
        .name = keep(survey, finding.name),
        .description = keep(survey, finding.description),
        .path = keep(survey, finding.path),
        .version = keep(survey, finding.version),
        .reason = keep(survey, finding.reason),
        .usable = !finding.reason || !finding.reason[0],
    };
}

static void describe(const tl_description *gpu, tl_text *text) {
    static const char *const classes[] = {"discrete GPU", "integrated GPU", "accelerator", "CPU"};
    tl_text_printf(text, "%s, %s, ", gpu->device.model, tl_bytes_label((double)gpu->device.memory_bytes).text);
    if (gpu->device.kind == TL_OPENCL)
        tl_text_printf(text, "%s%s", classes[gpu->device_class], gpu->device.has_f64 ? "" : ", no f64");
    else
        tl_text_printf(text, "capability %d.%d%s%s", gpu->capability / 10, gpu->capability % 10,
                       gpu->target[0] ? ", compiled as " : "", gpu->target);
}

static void add_gpus(talus_survey *survey, tl_device_kind kind, tl_listing *listing) {
    tl_probe_list(&survey->probe, kind, listing);
    if (listing->count == 0)
        add(survey, &survey->devices,
            (talus_finding){.name = tl_kind_name(kind), .path = listing->library, .reason = listing->problem});
    for (int i = 0; i < listing->count; i++) {
        tl_description *gpu = &listing->devices[i];
        if (tl_probe_vet(&survey->probe, gpu) && tl_is_gpu(gpu) && !survey->choice)
            survey->choice = gpu->device.name;
        tl_text text = {0};
        describe(gpu, &text);
        add(survey, &survey->devices,
            (talus_finding){gpu->device.name, text.data, gpu->driver, gpu->driver_version, gpu->problem, 0});
        tl_text_release(&text);
    }
}

static void add_cpu(talus_survey *survey) {
    tl_device cpu;
    talus_status status = tl_cpu_describe(getenv("TALUS_ISA"), &cpu);
    tl_text text = {0};
    tl_text_printf(&text, "%s, %s, %d thread%s, %s", cpu.model, tl_bytes_label((double)cpu.memory_bytes).text,
                   cpu.processors, cpu.processors == 1 ? "" : "s", tl_isa_name(cpu.isa));
    add(survey, &survey->devices,
        (talus_finding){.name = "cpu", .description = text.data, .reason = status == TALUS_OK ? NULL : talus_error()});
    tl_text_release(&text);
}

/* The card that the libraries should suit: the first usable one, else the first. */
static const tl_description *leading_card(const tl_listing *cards) {
    for (int i = 0; i < cards->count; i++)
        if (!cards->devices[i].problem[0])
            return &cards->devices[i];
    return cards->count > 0 ? cards->devices : NULL;
}

static void add_library(talus_survey *survey, tl_library library, const char *purpose, const tl_description *card) {
    tl_library_verdict verdict = {0};
    const char *path;
    if (library == TL_LIBRARY_NVRTC && card && !card->problem[0]) { /* the copy that passed with this card */
        path = card->nvrtc;
        TL_SET_TEXT(verdict.version, tl_cuda_version_label(card->nvrtc_version).text);
    } else {
        path = tl_probe_library(&survey->probe, library, card, &verdict);
    }
    add(survey, &survey->libraries,
        (talus_finding){tl_library_name(library), purpose, path, verdict.version, verdict.problem, 0});
}

static void add_libraries(talus_survey *survey, const tl_listing *cuda, const tl_listing *opencl) {
    const tl_description *card = leading_card(cuda);
    add(survey, &survey->libraries,
        (talus_finding){tl_library_name(TL_LIBRARY_CUDA), "NVIDIA's driver, needed for CUDA", cuda->library,
                        card ? card->driver_version : NULL, cuda->problem, 0});
    add_library(survey, TL_LIBRARY_NVRTC, "NVIDIA's compiler, needed for CUDA", card);
    for (tl_library library = TL_LIBRARY_CUDNN; library <= TL_LIBRARY_NCCL; library++)
        add_library(survey, library,
                    library == TL_LIBRARY_NCCL ? "optional: speeds up training on several cards"
                                               : "optional: used where timing finds it faster",
                    card);
    add(survey, &survey->libraries,
        (talus_finding){tl_library_name(TL_LIBRARY_OPENCL), "the loader of OpenCL drivers", opencl->library, NULL,
                        opencl->problem, 0});
}

talus_status talus_survey_take(talus_survey_depth depth, talus_survey **survey) {
    if (!survey)
        return tl_fail(TALUS_BAD_INPUT, "talus_survey_take: `survey` is NULL; pass the address of a pointer");
    *survey = NULL;
    if (depth != TALUS_SURVEY_DEVICES && depth != TALUS_SURVEY_EVERYTHING)
        return tl_fail(TALUS_BAD_INPUT, "talus_survey_take: depth %d is unknown; use a TALUS_SURVEY_ value", depth);
    talus_survey *taken = calloc(1, sizeof *taken);
    if (!taken)
        return tl_out_of_memory();
    taken->probe.afresh = depth == TALUS_SURVEY_EVERYTHING;
    tl_listing cuda, opencl;
    add_gpus(taken, TL_CUDA, &cuda);
    (void)tl_process_stop(&taken->probe.helper); /* it holds the cards, which OpenCL may list too */
    add_gpus(taken, TL_OPENCL, &opencl);
    add_cpu(taken);
    if (depth == TALUS_SURVEY_EVERYTHING)
        add_libraries(taken, &cuda, &opencl);
    (void)tl_process_stop(&taken->probe.helper);
    if (taken->out_of_memory) {
        talus_survey_destroy(taken);
        return tl_out_of_memory();
    }
    *survey = taken;
    return TALUS_OK;
}

void talus_survey_destroy(talus_survey *survey) {
    if (survey)
        tl_probe_finish(&survey->probe);
    free(survey);
}

static const talus_finding *finding_at(const findings *list, int32_t index) {
    return index >= 0 && index < list->count ? &list->items[index] : NULL;
}

const talus_finding *talus_survey_device(const talus_survey *survey, int32_t index) {
    return survey ? finding_at(&survey->devices, index) : NULL;
}

const talus_finding *talus_survey_library(const talus_survey *survey, int32_t index) {
    return survey ? finding_at(&survey->libraries, index) : NULL;
}

const char *talus_survey_choice(const talus_survey *survey) {
    return survey && survey->choice ? survey->choice : "cpu";
}
