/* A table of row pointers: the kernel gets device addresses, and the host keeps its own. */
#include "support/mapped.h"

#include <string.h>

enum { ROWS = 4, WORDS = 100, ROW_BYTES = WORDS * 4 };

static const ferry_row alike = {.bytes = ROW_BYTES};
static uint32_t *table[ROWS], *original[ROWS]; /* row r is full of r */

static void set_up(void)
{
    fixture_set_up();
    for (uint32_t r = 0; r < ROWS; r++)
        table[r] = original[r] = scratch_words(WORDS, r);
}

SUITE_WITH(rows, set_up);

static ferry_arg whole(void)
{
    require(FERRY_POINTERS);
    return ferry_rows(ferry_inout(table, sizeof table), &alike, 1);
}

static ferry_status bump(ferry_arg rows, size_t count)
{
    return ferry_launch(queue, pointer_kernel(device, "bump_rows"), count,
                        FERRY_ARGS(rows, ferry_u64(count), ferry_u64(WORDS)), NULL);
}

static void check_rows_gained(uint32_t gain)
{
    OK(ferry_finish(queue));
    SAME_BYTES(table, original, sizeof table);
    for (uint32_t r = 0; r < ROWS; r++)
        ALL_WORDS(table[r], WORDS, r + gain);
}

Test(rows, each_has_its_own_alignment_and_section_and_can_be_unmapped_alone)
{
    require(FERRY_POINTERS);
    const ferry_row rows[ROWS] = {{ROW_BYTES, 2048, 0, 0},
                                  {ROW_BYTES, 4096, 4, 392},
                                  {ROW_BYTES, 8192, 4, 392},
                                  {ROW_BYTES, 8, 0, 0}};
    OK(MAP(ferry_rows(ferry_in(table, sizeof table), rows, ROWS)));
    const uint64_t *seen = copy_on_device(table, sizeof table);
    for (size_t r = 0; r < ROWS; r++) {
        EQUAL(seen[r], address_on_device(table[r]));
        EQUAL(seen[r] % rows[r].align, 0);
    }
    ferry_device_info before = device_info(device);
    for (int i = 0; i < 10; i++)
        OK(bump(ferry_rows(ferry_nocopy(table, sizeof table), rows, ROWS), ROWS));
    MOVED(before.bytes_to_device, before.bytes_to_host);

    OK(UPDATE(ferry_rows(ferry_out(table, sizeof table), rows, ROWS)));
    for (size_t r = 0; r < ROWS; r++)
        OK(UNMAP(ferry_nocopy(table[r], ROW_BYTES)));
    OK(UNMAP(ferry_present(table)));
    NOTHING_IS_MAPPED();
    SAME_BYTES(table, original, sizeof table);
    for (uint32_t r = 0; r < ROWS; r++) {
        uint32_t edge = rows[r].section_bytes ? r : r + 10;
        HOLDS(table[r][0] == edge && table[r][WORDS - 1] == edge);
        ALL_WORDS(table[r] + 1, WORDS - 2, r + 10);
    }
}

Test(rows, they_may_lie_in_one_block_that_is_mapped_before_with_or_never)
{
    uint32_t *block = scratch_words(ROWS * WORDS, 0);
    ferry_arg all = ferry_nocopy(block, ROWS * ROW_BYTES);
    for (size_t r = 0; r < ROWS; r++)
        table[r] = original[r] = memcpy(block + (ROWS - 1 - r) * WORDS, table[r], ROW_BYTES);

    OK(MAP(whole()));
    OK(bump(ferry_present(table), ROWS));
    OK(UNMAP(whole()));
    check_rows_gained(1);

    OK(MAP(all));
    OK(MAP(whole()));
    EQUAL(address_on_device(table[0]), address_on_device(block) + (ROWS - 1) * ROW_BYTES);
    OK(bump(ferry_present(table), ROWS));
    OK(UNMAP(whole()));
    OK(UNMAP(all));
    check_rows_gained(2);

    OK(MAP(all, whole()));
    OK(bump(ferry_present(table), ROWS));
    OK(UNMAP(all, whole()));
    check_rows_gained(3);
    NOTHING_IS_MAPPED();
}

Test(rows, no_plain_transfer_copies_the_pointers_either_way)
{
    OK(MAP(whole()));
    OK(UPDATE(ferry_in(table, sizeof table)));
    OK(UPDATE(ferry_out(table, sizeof table)));
    OK(UPDATE(ferry_out((char *)table + 3, 10)));
    OK(MAP(ferry_in(table + 1, 8)));
    OK(bump(ferry_inout(table, sizeof table), ROWS));
    OK(UNMAP(ferry_out(table + 1, 8)));
    check_rows_gained(0);
    OK(UNMAP(whole()));
    check_rows_gained(1);

    /* A new mapping of the same bytes has no memory of the earlier one. */
    OK(MAP(ferry_in(table, sizeof table)));
    SAME_BYTES(copy_on_device(table, sizeof table), original, sizeof table);
}

Test(rows, a_launch_moves_them_but_only_if_all_are_mapped)
{
    GIVES(FERRY_NOT_PRESENT, bump(whole(), ROWS));
    OK(MAP(ferry_rows(ferry_nocopy(table, sizeof table), &alike, 1)));
    OK(bump(whole(), ROWS));
    check_rows_gained(1);

    OK(UNMAP(ferry_present(table[2])));
    GIVES(FERRY_NOT_PRESENT, bump(whole(), ROWS));
    ERROR_NAMES(table[2]);
    GIVES(FERRY_NOT_PRESENT, UNMAP(whole()));
    ERROR_NAMES(table[2]);
    HOLDS(is_mapped(table) && is_mapped(table[0]) && is_mapped(table[3]));
    check_rows_gained(1);
}

Test(rows, a_section_of_the_table_selects_the_rows_that_move)
{
    OK(MAP(whole()));
    OK(bump(ferry_present(table), ROWS));
    OK(UNMAP(ferry_section(whole(), sizeof *table, 2 * sizeof *table)));
    NOTHING_IS_MAPPED();
    for (uint32_t r = 0; r < ROWS; r++)
        ALL_WORDS(table[r], WORDS, r + (r == 1 || r == 2));
}

Test(rows, a_null_pointer_stays_null_and_an_update_sets_the_pointers_anew)
{
    table[1] = NULL;
    OK(MAP(whole()));
    EQUAL(((uint64_t *)copy_on_device(table, sizeof table))[1], 0);
    table[1] = table[0];
    table[0] = NULL;
    OK(UPDATE(ferry_rows(ferry_in(table, sizeof table), &alike, 1)));
    const uint64_t *seen = copy_on_device(table, sizeof table);
    HOLDS(seen[0] == 0 && seen[1] == address_on_device(original[0]));
}

Test(rows, the_pointers_and_the_description_are_read_during_the_call)
{
    require(FERRY_POINTERS);
    ferry_row row = alike;
    struct gate *gate = hold_queue(queue);
    OK(MAP(ferry_rows(ferry_in(table, sizeof table), &row, 1)));
    row.bytes = 4;
    memset(table, 0, sizeof table);
    OK(bump(ferry_present(table), ROWS));
    gate_open(gate);
    OK(ferry_finish(queue));
    memcpy(table, original, sizeof table);
    OK(UNMAP(whole()));
    check_rows_gained(1);
}

Test(rows, they_follow_the_rule_of_their_table)
{
    OK(MAP(ferry_once(whole())));
    OK(bump(ferry_once(whole()), ROWS));
    OK(MAP(ferry_once(whole())));
    OK(UNMAP(ferry_once(whole())));
    check_rows_gained(0);
    OK(UNMAP(ferry_once(whole())));
    check_rows_gained(1);

    OK(MAP(ferry_nocopy(table[3], ROW_BYTES)));
    GIVES(FERRY_ALREADY_MAPPED, MAP(ferry_unique(whole())));
    ERROR_NAMES(table[3]);
    HOLDS(!is_mapped(table) && !is_mapped(table[0]));
}

Test(rows, a_wrong_description_is_refused)
{
    require(FERRY_POINTERS);
    const ferry_row two[] = {alike, alike};
    ferry_arg range = ferry_in(table, sizeof table);
    GIVES(FERRY_INVALID, MAP(ferry_rows(range, two, 2)));
    GIVES(FERRY_INVALID, MAP(ferry_rows(range, NULL, 1)));
    GIVES(FERRY_INVALID, MAP(ferry_rows(ferry_in(table, sizeof table - 1), &alike, 1)));
    GIVES(FERRY_INVALID, MAP(ferry_rows(range, &(ferry_row){ROW_BYTES, 48, 0, 0}, 1)));
    GIVES(FERRY_OUT_OF_RANGE, MAP(ferry_rows(range, &(ferry_row){ROW_BYTES, 0, 4, ROW_BYTES}, 1)));
    table[3] = table[0] + 1;
    GIVES(FERRY_OVERLAP, MAP(whole()));
    ERROR_NAMES(table[0]);
    ERROR_NAMES(table[3]);
    MOVED(0, 0);
    NOTHING_IS_MAPPED();
}

Test(rows, thousands_of_small_ones_travel_as_one_submission)
{
    require(FERRY_POINTERS);
    enum { MANY = 5000, STRIDE = WORDS + 3 };
    uint32_t *block = scratch_words(MANY * STRIDE, 1), **many = scratch_zeros(MANY * sizeof *many);
    for (size_t r = 0; r < MANY; r++)
        many[r] = block + r * 7 % MANY * STRIDE;
    ferry_arg all = ferry_rows(ferry_inout(many, MANY * sizeof *many), &alike, 1);

    /* With a submission for each row, this would wait for room that the gate never gives. */
    OK(ferry_queue_create(device, SIZED(ferry_queue_options, .backlog = 16), &queue));
    struct gate *gate = hold_queue(queue);
    OK(MAP(all));
    OK(bump(ferry_present(many), MANY));
    OK(UNMAP(all));
    gate_open(gate);
    NOTHING_IS_MAPPED();
    for (size_t r = 0; r < MANY; r++) {
        ALL_WORDS(block + r * STRIDE, WORDS, 2);
        ALL_WORDS(block + r * STRIDE + WORDS, STRIDE - WORDS, 1);
    }
}

Test(rows, a_table_that_stays_mapped_is_pointed_at_each_new_copy_of_them)
{
    uint32_t *others = scratch_words(ROWS * WORDS, 77);
    OK(MAP(ferry_in(table, sizeof table)));
    for (size_t round = 0; round < ROWS; round++) {
        OK(MAP(ferry_once(whole())));
        OK(bump(ferry_present(table), ROWS));
        OK(UNMAP(ferry_once(whole())));
        OK(ferry_finish(queue));
        OK(MAP(ferry_in(others + round * WORDS, ROW_BYTES))); /* takes the place of a row */
    }
    check_rows_gained(ROWS);
    ALL_WORDS(copy_on_device(others, ROW_BYTES), WORDS, 77);
}

Test(rows, a_later_map_waits_for_the_pointers_even_if_no_bytes_move)
{
    require(FERRY_POINTERS);
    ferry_arg range = ferry_once(ferry_rows(ferry_out(table, sizeof table), &alike, 1));
    ferry_queue *first = new_queue(device);
    ferry_signal done;
    struct gate *gate = hold_queue(first);
    OK(ferry_map(first, &range, 1, NULL));
    OK(ferry_map(queue, &range, 1, &done));
    GIVES(FERRY_PENDING, ferry_wait(done, 0.02));
    gate_open(gate);
    EQUAL(*(uint64_t *)copy_on_device(table, sizeof table), address_on_device(table[0]));
}

Test(rows, they_outlast_a_launch_that_names_only_the_buffer_of_their_table)
{
    ferry_buffer buffer;
    size_t offset;
    OK(MAP(whole()));
    OK(ferry_finish(queue));
    OK(ferry_lookup(device, table, &buffer, &offset));
    ferry_queue *own = queue, *slow = queue = new_queue(device);
    struct gate *gate = hold_queue(slow);
    OK(bump(ferry_at(buffer, offset), ROWS));
    queue = own;
    OK(UNMAP(ferry_rows(ferry_nocopy(table, sizeof table), &alike, 1)));
    OK(ferry_finish(queue));

    uint32_t *other = scratch_words(WORDS, 77);
    gate_open_when_blocked(gate);
    OK(MAP(ferry_in(other, ROW_BYTES)));
    OK(ferry_finish(slow));
    ALL_WORDS(copy_on_device(other, ROW_BYTES), WORDS, 77);
}

Test(rows, an_empty_one_keeps_its_place_in_a_block_that_is_mapped_with_it)
{
    require(FERRY_POINTERS);
    char *block = scratch_zeros(80), *starts[] = {block, block + 40, block + 40};
    const ferry_row rows[] = {{.bytes = 40}, {.bytes = 0}, {.bytes = 40}};
    OK(MAP(ferry_in(block, 80), ferry_rows(ferry_in(starts, sizeof starts), rows, 3)));
    EQUAL(((uint64_t *)copy_on_device(starts, sizeof starts))[1], address_on_device(block + 40));
}

Test(rows, an_update_moves_them_each_way_in_the_order_of_the_table_as_it_is_now)
{
    OK(MAP(whole()));
    OK(ferry_finish(queue));
    ferry_device_info before = device_info(device);
    table[0] = original[3];
    table[3] = original[0];
    original[3][0] = 50;
    OK(UPDATE(ferry_rows(ferry_in(table, sizeof table), &alike, 1)));
    OK(bump(ferry_present(table), 1));
    OK(UPDATE(ferry_rows(ferry_out(table, sizeof table), &alike, 1)));
    MOVED(before.bytes_to_device + ROWS * ROW_BYTES + sizeof table, ROWS * ROW_BYTES);
    HOLDS(original[3][0] == 51 && original[3][1] == 4 && table[0] == original[3]);
    ALL_WORDS(original[0], WORDS, 0);

    table[2] = scratch_words(WORDS, 0);
    GIVES(FERRY_NOT_PRESENT, UPDATE(ferry_rows(ferry_in(table, sizeof table), &alike, 1)));
    ERROR_NAMES(table[2]);
}
