#include "model/keys.h"

#include "core/suggest.h"

#include <string.h>

const char *const tl_phase_names[] = {"both", "train", "test", NULL};

talus_status tl_choose(const char *what, const char *name, const char *const *choices, int *index) {
    int count = 0;
    for (; choices[count]; count++)
        if (strcmp(name, choices[count]) == 0) {
            *index = count;
            return TALUS_OK;
        }
    const char *nearest = tl_suggest(name, choices, count);
    tl_set_message("unknown %s \"%.200s\"%s", what, name, nearest ? tl_did_you_mean(nearest).text : "; use one of");
    for (int i = 0; !nearest && i < count; i++)
        tl_set_message("%s%s %s", talus_error(), i ? "," : "", choices[i]);
    return TALUS_BAD_INPUT;
}
