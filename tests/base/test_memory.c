// Arenas, tables and guards.
#include "support/test.h"

#include "base/table.h"

static int cleanups;

static void count_cleanup(void *amount) {
    cleanups += *(int *)amount;
}

static bool fill_table(void) {
    Guard guard;
    if (AB_FAILED(&guard))
        return false;
    Arena *arena = ab_temporary_arena();
    Table table = {0};
    AB_ARRAY(const char *) keys = {0};
    for (uint32_t i = 0; i < 3000; i++) {
        AB_PUSH(arena, &keys, ab_format(arena, "key %u", i));
        ab_table_insert(arena, &table, ab_text(keys.items[i]), NULL)->index = i;
    }
    for (uint32_t i = 0; i < keys.count; i++)
        assert_int_equal(ab_table_find(&table, ab_text(keys.items[i]))->index, i);
    assert_null(ab_table_find(&table, ab_text("key 3000")));
    ab_guard_leave(&guard);
    return true;
}

TEST(any_allocation_may_fail) {
    assert_survives_allocation_failures(fill_table, NULL);
    assert_fails("out of memory", AB_NEW_ARRAY(&guard.scratch, uint64_t, SIZE_MAX / 4));
}

static void register_cleanups(void) {
    static int always = 1;
    static int on_failure = 10;
    cleanups = 0;
    ab_defer(count_cleanup, &always);
    ab_undo(count_cleanup, &on_failure);
}

TEST(undo_runs_only_after_a_failure) {
    assert_fails("no", register_cleanups(), ab_fail("no"));
    assert_int_equal(cleanups, 11);
    GUARDED(guard);
    register_cleanups();
    ab_guard_leave(&guard);
    assert_int_equal(cleanups, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(undo_runs_only_after_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
