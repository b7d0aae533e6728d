/* SPDX-License-Identifier: GPL-2.0 */
/* What translated code calls. QEMU includes this several times, with different macros. */
/* clang-format off */
DEF_HELPER_FLAGS_2(rig_attend, TCG_CALL_NO_WG, void, env, i64)
DEF_HELPER_FLAGS_2(rig_step, TCG_CALL_NO_WG, void, env, tl)
DEF_HELPER_FLAGS_2(rig_retires, TCG_CALL_NO_RWG, void, env, i64)
DEF_HELPER_FLAGS_2(rig_load, TCG_CALL_NO_RWG, void, env, tl)
DEF_HELPER_FLAGS_2(rig_store, TCG_CALL_NO_RWG, void, env, tl)
DEF_HELPER_FLAGS_2(rig_count, TCG_CALL_NO_RWG, void, env, i32)
DEF_HELPER_FLAGS_2(rig_watched_store, TCG_CALL_NO_RWG, void, env, tl)
DEF_HELPER_FLAGS_3(rig_branch, TCG_CALL_NO_RWG, void, env, tl, i32)
DEF_HELPER_1(rig_encls, void, env)
DEF_HELPER_1(rig_enclu, void, env)
DEF_HELPER_1(rig_illegal, void, env)
