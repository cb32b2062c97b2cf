/* FERRY_TRACE names a file of Chrome trace events, which is whole after each close. */
#include "support/mapped.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char *path;
static json_t *events;

static void set_up(void)
{
    fixture_set_up();
    path = scratch_text("trace.json", "what an earlier run has left");
    setenv("FERRY_TRACE", path, 1);
    reopen(NULL);
}

SUITE_WITH(trace, set_up);

static void close_and_parse(ferry_device *which)
{
    OK(close_device(which));
    json_error_t error;
    json_decref(events);
    events = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    if (!json_is_array(events))
        check_fail(path, error.line, "not a JSON array: %s", error.text);
}

static const char *text_of(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_of(json_t *object, const char *key)
{
    HOLDS(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

/* The `index`th event of that phase whose name holds `name`, or NULL. A track is found by the
 * name that it is given. */
static json_t *find(const char *phase, const char *name, size_t index)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        const char *own = text_of(event, "name");
        if (strcmp(own, "thread_name") == 0)
            own = text_of(json_object_get(event, "args"), "name");
        if (strcmp(text_of(event, "ph"), phase) == 0 && strstr(own, name) && index-- == 0)
            return event;
    }
    return NULL;
}

static bool same_track(json_t *a, json_t *b)
{
    return number_of(a, "pid") == number_of(b, "pid") && number_of(a, "tid") == number_of(b, "tid");
}

static double end_of(json_t *event)
{
    return number_of(event, "ts") + number_of(event, "dur");
}

static ferry_queue *labelled_queue(const char *label)
{
    ferry_queue *made;
    char *copy = scratch_format("%s", label);
    OK(ferry_queue_create(device, SIZED(ferry_queue_options, .label = copy), &made));
    memset(copy, 'x', strlen(copy));
    return made;
}

static void launch_add(size_t times)
{
    ferry_buffer x = new_words(device, 1, 0);
    ferry_kernel *add = portable_kernel(device, "add");
    for (size_t i = 0; i < times; i++)
        OK(ferry_launch(queue, add, 1, FERRY_ARGS(ferry_at(x, 0), ferry_u32(1), ferry_u64(1)),
                        NULL));
}

Test(trace, each_launch_is_an_event_in_order_on_the_track_of_its_queue)
{
    enum { LAUNCHES = 1500 };
    queue = labelled_queue("compute");
    launch_add(LAUNCHES);
    OK(ferry_queue_destroy(queue));
    queue = labelled_queue("later");
    launch_add(1);
    close_and_parse(device);
    HOLDS(find("X", "add", LAUNCHES) && !find("X", "add", LAUNCHES + 1));
    HOLDS(!same_track(find("M", "compute", 0), find("M", "later", 0)));
    HOLDS(same_track(find("X", "add", LAUNCHES), find("M", "later", 0)));
    for (size_t i = 1; i < LAUNCHES; i += 107) {
        json_t *event = find("X", "add", i);
        HOLDS(same_track(event, find("M", "compute", 0)) && number_of(event, "dur") >= 0);
        HOLDS(end_of(find("X", "add", i - 1)) <= number_of(event, "ts") + 0.01);
    }
}

Test(trace, work_that_overlaps_is_seen_to_overlap)
{
    require_no_simulator("a copy during a kernel");
    const char *held = name_of_hold();
    struct gate *gate = hold_device(device, labelled_queue("compute"), NULL);
    queue = labelled_queue("upload");
    OK(MAP(ferry_in(scratch_zeros(4096), 4096)));
    OK(ferry_finish(queue));
    gate_open(gate);
    close_and_parse(device);
    json_t *kernel = find("X", held, 0), *upload = find("X", "to device", 0);
    HOLDS(same_track(upload, find("M", "upload", 0)) && !same_track(upload, kernel));
    HOLDS(number_of(kernel, "ts") <= number_of(upload, "ts") && end_of(upload) <= end_of(kernel));
}

Test(trace, a_counter_follows_the_use_of_each_pool)
{
    ferry_pool *pool;
    OK(ferry_pool_create(device, SIZED(ferry_pool_options, .label = "frames"), &pool));
    ferry_buffer a = new_buffer(pool, 3000), b = new_buffer(pool, 500);
    OK(ferry_free(a));
    OK(ferry_free(b));
    OK(ferry_pool_destroy(pool));
    close_and_parse(device);
    double most = 0, last = -1;
    for (size_t i = 0; find("C", "frames", i); i++) {
        double reserved;
        EQUAL(json_unpack(find("C", "frames", i), "{s{sFsF!}}", "args", "in_use", &last, "reserved",
                          &reserved),
              0);
        HOLDS(last <= reserved);
        most = last > most ? last : most;
    }
    HOLDS(most == 3500 && last == 0);
}

Test(trace, devices_share_the_file_and_it_is_whole_after_each_close)
{
    ferry_device *first = device;
    queue = labelled_queue("first");
    launch_add(1);
    device = open_device(NULL);
    queue = labelled_queue("second");
    launch_add(1);
    close_and_parse(first);
    HOLDS(find("X", "add", 0));
    close_and_parse(device);
    HOLDS(find("X", "add", 1));

    device = open_device(NULL);
    queue = labelled_queue("third");
    launch_add(1);
    close_and_parse(device);
    HOLDS(find("X", "add", 2) && !find("X", "add", 3));
    HOLDS(!same_track(find("M", "first", 0), find("M", "second", 0)));
    HOLDS(!same_track(find("M", "first", 0), find("M", "third", 0)));
}

Test(trace, labels_stay_text)
{
    const char *odd = "a\"},\n{\\ \033[2J %s%n \xc3\xa9";
    const char *const broken[] = {"one \xff", "two \xc3", "three \xc0\x80", "four \xed\xa0\x80",
                                  "five \xf4\x90\x80\x80"};
    ferry_pool *pool;
    OK(ferry_pool_create(device, SIZED(ferry_pool_options, .label = odd), &pool));
    new_buffer(pool, 1);
    mark(labelled_queue(odd));
    for (size_t i = 0; i < COUNT(broken); i++)
        mark(labelled_queue(broken[i]));
    close_and_parse(device);
    HOLDS(find("M", "a\"},", 0) && find("M", "{\\ ", 0) && find("M", "%s%n \xc3\xa9", 0));
    HOLDS(find("C", "%s%n \xc3\xa9", 0) && find("M", "one ", 0) && find("M", "five ", 0));
}

Test(trace, it_is_whole_after_a_lost_device)
{
    require(FERRY_ISOLATED);
    launch_add(1);
    OK(ferry_launch(queue, libc_kernel(device, "give_up"), 1, NULL, 0, NULL));
    GIVES(FERRY_DEVICE_LOST, ferry_finish(queue));
    close_and_parse(device);
    HOLDS(find("X", "add", 0));
}

Test(trace, the_variable_is_read_at_each_open)
{
    unsetenv("FERRY_TRACE");
    reopen(NULL);
    launch_add(1);
    close_and_parse(device);
    HOLDS(!find("X", "add", 0));

    const char *nowhere = scratch_path("absent/trace.json");
    setenv("FERRY_TRACE", nowhere, 1);
    GIVES(FERRY_IO, ferry_open(NULL, NULL, &device));
    ERROR_SAYS(nowhere);

    path = scratch_path("another.json");
    setenv("FERRY_TRACE", path, 1);
    device = open_device(NULL);
    queue = new_queue(device);
    launch_add(1);
    close_and_parse(device);
    HOLDS(find("X", "add", 0));
}
