/* Makes the flow calls that a test asks for through two registers that the pipeline lacks. */

#include "goldwire/board.h"
#include "interpreter.h"

#include <stdlib.h>

#define REQUEST 0xFFF0u
#define ANSWER 0xFFF4u

enum operation { STOP, VALIDATE, CREATE, DESTROY, FLUSH, QUERY, QUERY_AND_RESET };

static const struct gw_platform *platform;

static void answer(uint64_t number)
{
    platform->write32(platform->context, ANSWER, (uint32_t)number);
}

static int perform(struct gw_flow_device *device, struct gw_flow **flows, uint32_t operation,
                   uint32_t index, struct gw_flow_error *error)
{
    const struct gw_flow_action count = {GW_FLOW_ACTION_TYPE_COUNT, NULL};
    struct gw_flow_query_count counts = {.reset = operation == QUERY_AND_RESET};
    const struct rule *rule = &rules[index];
    struct gw_flow *flow;
    int status;

    switch (operation) {
    case VALIDATE:
        return gw_flow_validate(device, rule->port, rule->attr, rule->pattern, rule->actions, error);
    case CREATE:
        flow = gw_flow_create(device, rule->port, rule->attr, rule->pattern, rule->actions, error);
        if (flow)
            flows[index] = flow;
        return flow ? GW_OK : error->code;
    case DESTROY:
        return gw_flow_destroy(device, flows[index], error);
    case FLUSH:
        return gw_flow_flush(device, (uint16_t)index, error);
    default:
        status = gw_flow_query(device, flows[index], &count, &counts, error);
        if (status == GW_OK) {
            answer(counts.hits);
            answer(counts.bytes);
        }
        return status;
    }
}

int main(void)
{
    struct gw_flow **flows = calloc(rule_count, sizeof *flows);
    size_t bytes = gw_flow_memory_needed(platform = gw_board_pipeline());
    char *memory = malloc(bytes + 1);
    struct gw_flow_device *device;
    struct gw_flow_error error;
    uint32_t request;

    if (gw_flow_open(platform, memory + 1, bytes - 1, &error) && bytes > 0)
        return EXIT_FAILURE;
    device = gw_flow_open(platform, memory + 1, bytes, &error);
    while (device && (request = platform->read32(platform->context, REQUEST)) != STOP) {
        int status = perform(device, flows, request & 0xFF, request >> 8, &error);

        for (const char *letter = status ? error.message : ""; *letter; letter++)
            answer((uint8_t)*letter);
        answer(status ? error.type : GW_FLOW_ERROR_TYPE_NONE);
        answer((uint32_t)-status);
    }
    free(flows);
    free(memory);
    return device ? EXIT_SUCCESS : -error.code;
}
