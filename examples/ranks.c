/* Trains one model in all the processes that mpirun starts, or alone without it:
 *     mpirun -n 4 example_ranks lenet fashion-mnist */
#include <stdio.h>
#include <talus/talus.h>

int main(int argc, char **argv) {
    talus_ranks *ranks = NULL;
    talus_model *model = NULL;
    talus_data *data = NULL;
    talus_ranks_info info = {sizeof info};
    talus_train_options options = {sizeof options, .out = "model.talus", .report = "run.html", .tensorboard = "events"};
    talus_train_result result = {sizeof result};
    if (argc != 3)
        return fputs("give a model and its data\n", stderr), 2;

    talus_status status = talus_ranks_join(&ranks);
    talus_model_options shared = {sizeof shared, .ranks = ranks};
    status = status ? status : talus_model_load(argv[1], &shared, &model);
    status = status ? status : talus_data_open(argv[2], &data);
    status = status ? status : talus_train(model, data, &options, &result);
    status = talus_ranks_finish(ranks, status, NULL);

    talus_ranks_get_info(ranks, &info);
    if (status)
        fprintf(stderr, "rank %d: %s\n", (int)info.rank, talus_error());
    else
        printf("rank %d of %d: loss %.6f\n", (int)info.rank, (int)info.count, result.loss);
    talus_data_destroy(data);
    talus_model_destroy(model);
    talus_ranks_destroy(ranks);
    return status != TALUS_OK;
}
