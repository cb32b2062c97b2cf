/* An accelerator's life, and its memory as pools and other devices see it. */
#include "async/backend/accelerator/accelerator.h"

#include "async/backend/accelerator/stream.h"
#include "async/os/pages.h"
#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Clearing pages is bound by the core that does it, so several threads share a large region. */
#define TOUCH_SLICE (32 * MIB)

struct device_region {
    struct region *region;
    LIST_ENTRY(device_region) link;
};

static struct accelerator *owner_of(struct region_source *source)
{
    return accelerator_of(source->owner);
}

void accelerator_lose(struct accelerator *self)
{
    if (self->device.lost)
        return;
    error_set(FERRY_DEVICE_LOST, "the device %s is lost: %s", self->name, ferry_error());
    struct cause *cause = cause_new(FERRY_DEVICE_LOST, ferry_error());
    device_lose(&self->device, cause);
    cause_drop(cause);
}

/* Without the lock. Passes on the result of a call that no queue's work made. */
static ferry_status heed(struct accelerator *self, ferry_status status)
{
    if (status != FERRY_DEVICE_LOST)
        return status;
    engine_lock();
    accelerator_lose(self);
    cause_report(self->device.lost);
    engine_unlock();
    return status;
}

/* ---- The device's memory ---- */

/* A page more than the region is reserved, so that an address at its end is in no other. */
static ferry_status obtain(struct region_source *source, struct region *region)
{
    struct accelerator *self = owner_of(source);
    struct device_region *entry = malloc(sizeof *entry);
    if (!entry)
        return fail_heap();
    ferry_status status = pages_reserve(region->bytes + source->page, &region->base);
    if (status != FERRY_OK)
        goto free_entry;
    region->remote = source;
    if ((status = heed(self, self->driver->alloc(self, region))) != FERRY_OK)
        goto unreserve;
    if (!(source->features & FERRY_POINTERS))
        region->device_address = (uintptr_t)region->base;

    entry->region = region;
    pthread_mutex_lock(&self->regions_lock);
    LIST_INSERT_HEAD(&self->regions, entry, link);
    pthread_mutex_unlock(&self->regions_lock);
    return FERRY_OK;

unreserve:
    munmap(region->base, region->bytes + source->page);
free_entry:
    free(entry);
    return status;
}

static ferry_status warm(struct region_source *source, struct region *region, size_t offset,
                         size_t bytes)
{
    struct accelerator *self = owner_of(source);
    return self->driver->warm ? heed(self, self->driver->warm(self, region, offset, bytes))
                              : FERRY_OK;
}

static void give_back(struct region_source *source, struct region *region, size_t offset,
                      size_t bytes)
{
    struct accelerator *self = owner_of(source);
    pthread_mutex_lock(&self->regions_lock);
    struct device_region *entry = LIST_FIRST(&self->regions);
    while (entry->region != region)
        entry = LIST_NEXT(entry, link);
    LIST_REMOVE(entry, link);
    pthread_mutex_unlock(&self->regions_lock);
    free(entry);

    self->driver->free(self, region);
    munmap(region->base + offset, bytes + source->page);
}

struct place accelerator_place(struct accelerator *self, uint64_t device_address)
{
    struct place place = {0};
    pthread_mutex_lock(&self->regions_lock);
    const struct device_region *entry;
    LIST_FOREACH(entry, &self->regions, link) {
        uint64_t offset = device_address - entry->region->device_address;
        if (offset < entry->region->bytes || (offset == entry->region->bytes && !place.region))
            place = (struct place){entry->region, entry->region->base + offset};
    }
    pthread_mutex_unlock(&self->regions_lock);
    return place;
}

static ferry_status reach(struct region_source *source, uint64_t address, void *host, size_t bytes,
                          bool write)
{
    struct accelerator *self = owner_of(source);
    struct region adopted = {bytes, (char *)address, address, .remote = source};
    struct place place = accelerator_place(self, address), outside = {.at = host};
    if (!place.region || place.at == place.region->base + place.region->bytes)
        place = (struct place){&adopted, adopted.base};
    struct move move = {write ? place : outside, write ? outside : place, bytes};
    struct work work = {
        .kind = WORK_MOVE, .move.traffic.bytes = bytes, .count = 1, .payload = &move};

    pthread_mutex_lock(&self->reaching);
    if (!self->own_stream)
        self->own_stream = stream_new(self, NULL);
    ferry_status status = self->own_stream ? stream_open(self->own_stream) : fail_heap();
    if (status == FERRY_OK)
        status = stream_move(self->own_stream, &work, &(bool){false});
    if (status == FERRY_OK)
        status = staging_drain(self->own_stream);
    if (status != FERRY_OK && self->own_stream && self->own_stream->handle)
        self->driver->finish(self, self->own_stream->handle);
    pthread_mutex_unlock(&self->reaching);
    return heed(self, status);
}

bool accelerator_is_direct(ferry_device *device, const void *host, size_t bytes)
{
    return accelerator_of(device)->driver->is_direct(accelerator_of(device), host, bytes);
}

/* ---- Pinned pages ---- */

struct touching {
    char *base;
    atomic_bool failed;
};

static void touch(void *user, size_t offset, size_t bytes)
{
    struct touching *touching = user;
    if (pages_warm(touching->base + offset, bytes) != FERRY_OK)
        touching->failed = true;
}

/* A driver pins huge pages that are there already several times faster than it gets its own. */
static ferry_status obtain_pinned(struct region_source *source, struct region *region)
{
    ferry_device *device = source->owner;
    ferry_status status = pages_check_available(region->bytes);
    if (status != FERRY_OK || (status = pages_map(-1, region->bytes, &region->base)) != FERRY_OK)
        return status;
    struct touching touching = {.base = region->base};
    crew_split(touch, &touching, region->bytes, TOUCH_SLICE);
    status = touching.failed
                 ? fail(FERRY_NO_MEMORY, "cannot populate %zu bytes: the host is out of memory",
                        region->bytes)
                 : device->kind->pin(device, region->base, region->bytes, &region->handle);
    if (status != FERRY_OK)
        munmap(region->base, region->bytes);
    return heed(accelerator_of(device), status);
}

static ferry_status warm_pinned(struct region_source *source, struct region *region, size_t offset,
                                size_t bytes)
{
    (void)source, (void)region, (void)offset, (void)bytes; /* it was when it was obtained */
    return FERRY_OK;
}

static void give_back_pinned(struct region_source *source, struct region *region, size_t offset,
                             size_t bytes)
{
    ferry_device *device = source->owner;
    device->kind->unpin(device, region->base, region->handle);
    munmap(region->base + offset, bytes);
}

void accelerator_pin_pages(struct accelerator *self)
{
    struct region_source *pinned = &self->device.pinned;
    pages_describe(pinned);
    pinned->shrinks = false;
    pinned->obtain = obtain_pinned;
    pinned->warm = warm_pinned;
    pinned->give_back = give_back_pinned;
}

/* ---- Its life ---- */

void accelerator_init(struct accelerator *self, const struct driver *driver, unsigned index)
{
    self->driver = driver;
    snprintf(self->name, sizeof self->name, "%s:%u", self->device.kind->name, index);
    pthread_mutex_init(&self->regions_lock, NULL);
    pthread_mutex_init(&self->reaching, NULL);
    TAILQ_INIT(&self->spare_flights);
    self->device.pid = getpid();

    struct region_source *memory = &self->device.memory;
    memory->name = self->name;
    memory->page = (size_t)getpagesize();
    memory->obtain = obtain;
    memory->warm = warm;
    memory->give_back = give_back;
    memory->reach = reach;
}

void accelerator_release(struct accelerator *self)
{
    if (!self->driver)
        return;
    stream_free(self->own_stream);
    for (struct flight *flight = TAILQ_FIRST(&self->spare_flights), *next; flight; flight = next) {
        next = TAILQ_NEXT(flight, link);
        if (flight->event)
            self->driver->event_destroy(self, flight->event);
        free(flight);
    }
    pthread_mutex_destroy(&self->reaching);
    pthread_mutex_destroy(&self->regions_lock);
}
