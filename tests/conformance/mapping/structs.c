/* Structs with pointers in them go over whole: nested, shared or in a cycle. */
#include "support/kernels/node.h"
#include "support/mapped.h"

SUITE(structs);

static const ferry_layout node_layout;
static const ferry_member node_members[] = {
    {FERRY_MEMBER(struct node, values), FERRY_COUNTED_BY(struct node, count)},
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): it is the size of what `next` points at. */
    {FERRY_MEMBER(struct node, next), .layout = &node_layout},
};
static const ferry_layout node_layout = {sizeof(struct node), node_members, 2};

static ferry_arg deep(struct node *nodes, size_t count)
{
    require(FERRY_POINTERS);
    return ferry_deep(ferry_inout(nodes, count * sizeof *nodes), &node_layout);
}

static struct node new_node(int16_t count, uint32_t value, struct node *next)
{
    return (struct node){
        .count = count, .values = scratch_words((size_t)count, value), .next = next};
}

static ferry_status walk(ferry_arg first, uint32_t steps)
{
    return ferry_launch(queue, pointer_kernel(device, "walk"), 1,
                        FERRY_ARGS(first, ferry_u32(steps)), NULL);
}

static void round_trip(struct node *nodes, size_t count, uint32_t steps)
{
    OK(MAP(deep(nodes, count)));
    OK(walk(ferry_present(nodes), steps));
    OK(UNMAP(deep(nodes, count)));
    NOTHING_IS_MAPPED();
}

Test(structs, a_nested_one_comes_back_changed_with_its_pointers_intact)
{
    struct node tail = {.count = 5}, middle = new_node(0, 0, &tail);
    struct node head = new_node(10, 1, &middle), before[] = {head, middle};
    round_trip(&head, 1, 100);
    HOLDS(head.visits == 1 && middle.visits == 1 && tail.visits == 1 && tail.last == 1);
    HOLDS(head.values == before[0].values && middle.values == before[1].values && !tail.values);
    HOLDS(head.next == &middle && middle.next == &tail && !tail.next);
    ALL_WORDS(head.values, 10, 2);
}

Test(structs, what_two_pointers_share_has_one_copy)
{
    struct node second = new_node(10, 0, NULL);
    struct node first = {.count = 4, .values = second.values + 6, .next = &second};
    round_trip(&first, 1, 2);
    ALL_WORDS(second.values, 6, 1);
    ALL_WORDS(second.values + 6, 4, 2);
}

Test(structs, a_cycle_is_a_cycle_on_the_device)
{
    struct node a = new_node(3, 0, NULL), b = new_node(3, 0, &a), self = new_node(1, 0, &self);
    a.next = &b;
    round_trip(&a, 1, 7);
    round_trip(&self, 1, 7);
    HOLDS(a.visits == 4 && b.visits == 3 && self.visits == 7);
    HOLDS(a.next == &b && b.next == &a && self.next == &self);
    ALL_WORDS(b.values, 3, 3);
}

Test(structs, those_of_an_array_may_point_at_each_other)
{
    struct node ring[3];
    for (uint32_t i = 0; i < 3; i++)
        ring[i] = new_node(2, i, &ring[(i + 2) % 3]);
    round_trip(ring, 3, 6);
    for (uint32_t i = 0; i < 3; i++) {
        HOLDS(ring[i].visits == 2 && ring[i].next == &ring[(i + 2) % 3]);
        ALL_WORDS(ring[i].values, 2, i + 2);
    }
}

Test(structs, a_long_list_does_not_exhaust_the_stack)
{
    enum { LENGTH = 50000 };
    struct node *list = scratch_zeros(LENGTH * sizeof *list);
    for (size_t i = 1; i < LENGTH; i++)
        list[i - 1].next = &list[i];
    round_trip(list, 1, LENGTH);
    EQUAL(list[LENGTH - 1].visits, 1);
}

Test(structs, a_plain_transfer_carries_all_but_the_pointers)
{
    struct node tail = new_node(1, 0, NULL), head = new_node(2, 0, &tail), before = head;
    OK(MAP(deep(&head, 1)));
    OK(ferry_finish(queue));
    head.last = head.visits = 10;
    OK(walk(ferry_inout(&head, sizeof head), 2));
    OK(UPDATE(ferry_out(head.values, 4), ferry_out(&tail, sizeof tail)));
    OK(UNMAP(ferry_out(&head, sizeof head)));
    OK(ferry_finish(queue));
    HOLDS(head.visits == 11 && head.last == 11 && tail.visits == 1);
    HOLDS(head.values == before.values && head.next == &tail && tail.values[0] == 0);
    SAME_BYTES(head.values, ((uint32_t[]){1, 0}), 8);
}

Test(structs, a_transfer_that_was_queued_before_the_pointers_were_set_spares_the_hosts_too)
{
    struct node node = new_node(2, 0, NULL), before = node;
    struct gate *gate = hold_queue(queue);
    OK(MAP(ferry_in(&node, sizeof node)));
    OK(UPDATE(ferry_out(&node, sizeof node)));
    OK(MAP(deep(&node, 1)));
    OK(walk(ferry_inout(&node, sizeof node), 1));
    OK(UNMAP(deep(&node, 1)));
    OK(UNMAP(ferry_out(&node, sizeof node)));
    gate_open(gate);
    NOTHING_IS_MAPPED();
    HOLDS(node.visits == 1 && node.values == before.values && node.values[1] == 1);
}

Test(structs, a_section_selects_the_structs_whose_targets_move)
{
    struct node pair[2] = {new_node(2, 0, &pair[1]), new_node(2, 0, NULL)};
    OK(MAP(deep(pair, 2)));
    OK(walk(ferry_present(pair), 2));
    OK(UNMAP(ferry_section(deep(pair, 2), sizeof *pair, sizeof *pair)));
    NOTHING_IS_MAPPED();
    HOLDS(pair[0].visits == 0 && pair[0].values[0] == 0);
    HOLDS(pair[1].visits == 1 && pair[1].values[0] == 1);
}

Test(structs, a_member_may_have_a_fixed_count_and_an_alignment)
{
    require(FERRY_POINTERS);
    const ferry_member member = {FERRY_MEMBER(struct node, values), .count = 3, .align = 4096};
    struct node node = new_node(10, 7, NULL);
    OK(MAP(ferry_deep(ferry_in(&node, sizeof node), &(ferry_layout){sizeof node, &member, 1})));
    HOLDS(is_mapped(node.values + 2) && !is_mapped(node.values + 3));
    EQUAL(address_on_device(node.values) % 4096, 0);
    const struct node *copy = copy_on_device(&node, sizeof node);
    EQUAL(copy->values, address_on_device(node.values));
    ALL_WORDS(copy_on_device(node.values, 12), 3, 7);
}

Test(structs, a_count_that_has_grown_since_the_map_is_refused)
{
    struct node node = new_node(10, 0, NULL);
    node.count = 4;
    OK(MAP(deep(&node, 1)));
    OK(ferry_finish(queue));
    node.count = 5;
    GIVES(FERRY_OVERLAP, UNMAP(deep(&node, 1)));
    ERROR_NAMES(node.values);
    GIVES(FERRY_OVERLAP, walk(deep(&node, 1), 1));
    node.count = 4;
    OK(UNMAP(deep(&node, 1)));
    NOTHING_IS_MAPPED();
}

Test(structs, a_wrong_layout_is_refused)
{
    require(FERRY_POINTERS);
    struct node node = new_node(1, 0, NULL);
    ferry_arg range = ferry_in(&node, sizeof node);
    const ferry_member wrong[] = {
        {.offset = sizeof node - 4, .item_bytes = 4},
        {FERRY_MEMBER(struct node, values), .count_offset = sizeof node, .count_bytes = 4},
        {FERRY_MEMBER(struct node, values), .count_bytes = 3},
        {FERRY_MEMBER(struct node, values), .count = SIZE_MAX / 2},
        {FERRY_MEMBER(struct node, values), .align = 48},
        {FERRY_MEMBER(struct node, values), .layout = &node_layout},
    };
    for (size_t i = 0; i < COUNT(wrong); i++)
        GIVES(FERRY_INVALID, MAP(ferry_deep(range, &(ferry_layout){sizeof node, &wrong[i], 1})));
    GIVES(FERRY_INVALID, MAP(ferry_deep(range, NULL)));
    GIVES(FERRY_INVALID, MAP(ferry_deep(range, &(ferry_layout){0, NULL, 0})));
    GIVES(FERRY_INVALID, MAP(ferry_deep(range, &(ferry_layout){sizeof node, NULL, 1})));
    GIVES(FERRY_INVALID, MAP(ferry_deep(ferry_in(&node, sizeof node - 1), &node_layout)));
    NOTHING_IS_MAPPED();
}
