// SPDX-License-Identifier: GPL-2.0
#include "util/set.h"
#include "profile/tree.h"

DEFINE_KEY(branch, offsetof(struct branch, children))

static struct branch *add_to_child(struct tree *tree, const struct profile *profile,
				   struct branch *parent, const struct function *function,
				   const struct stack *stack)
{
	size_t known = tree->branches->len;
	struct branch *child =
		set_intern(tree->known, tree->branches,
			   &(struct branch){ .parent = parent, .function = function },
			   offsetof(struct branch, children),
			   sizeof(*child) + tree->nr_weights * sizeof(double));

	if (parent && tree->branches->len > known)
		parent->children = g_slist_prepend(parent->children, child);
	add_weights(profile, child->weights, stack_weights(stack));
	return child;
}

static const struct function *function_of(struct tree *tree, const struct frame *frame)
{
	const char *name = tree->pair ? shared_name(tree->pair, frame) : NULL;

	if (name && !g_hash_table_contains(tree->firsts, name))
		g_hash_table_insert(tree->firsts, (char *)name, (void *)frame->function);
	return name ? g_hash_table_lookup(tree->firsts, name) : frame->function;
}

static void add_earlier_stack(struct tree *tree, const struct stack *stack)
{
	struct profile *profile = tree->pair->sides[0];
	struct branch *branch = tree->root;
	const struct frame **frames;

	for (size_t count = profile_frames(profile, stack, &frames); branch;) {
		struct branch key = { .parent = branch };

		add_weights(profile, branch->weights + tree->pair->sides[1]->nr_sums,
			    stack_weights(stack));
		if (!count)
			break;
		key.function = function_of(tree, frames[--count]);
		branch = g_hash_table_lookup(tree->known, &key);
	}
}

static void add_stack(struct tree *tree, struct profile *profile, const struct stack *stack,
		      enum tree_kind kind)
{
	struct branch *branch = add_to_child(tree, profile, NULL, NULL, stack);
	const struct frame **frames;
	size_t count = profile_frames(profile, stack, &frames);

	tree->root = branch;
	if (kind == TREE_OF_CALLEES && stack->thread)
		branch = add_to_child(
			tree, profile, branch,
			symbols_function(profile->symbols, stack->thread->name, "", false), stack);
	for (size_t i = 0; i < count; i++)
		branch = add_to_child(
			tree, profile, branch,
			function_of(tree, frames[kind == TREE_OF_CALLERS ? i : count - 1 - i]),
			stack);
	branch->self += stack_weights(stack)[WEIGHT_AMOUNT];
}

static int by_name(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return strverscmp(a->function->name, b->function->name) ?:
		       COMPARE(a->function->number, b->function->number);
}

static int by_weight(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return COMPARE(b->weights[WEIGHT_AMOUNT], a->weights[WEIGHT_AMOUNT]) ?:
									       by_name(left, right);
}

static void free_branch(void *branch)
{
	g_slist_free(((struct branch *)branch)->children);
	free(branch);
}

static void grow(struct tree *tree, struct profile *profile, enum tree_kind kind)
{
	tree->known = g_hash_table_new(branch_hash, branch_equal);
	tree->branches = g_ptr_array_new_with_free_func(free_branch);
	for (size_t i = 0; i < profile->stacks->len; i++)
		add_stack(tree, profile, profile->stacks->pdata[i], kind);
	for (size_t i = 0; i < tree->branches->len; i++) {
		struct branch *branch = tree->branches->pdata[i];

		branch->children = g_slist_sort(branch->children,
						kind == TREE_OF_CALLERS ? by_weight : by_name);
	}
}

void tree_build(struct tree *tree, struct profile *profile, enum tree_kind kind)
{
	*tree = (struct tree){ .nr_weights = profile->nr_sums };
	grow(tree, profile, kind);
}

void tree_build_pair(struct tree *tree, struct profile_pair *pair)
{
	*tree = (struct tree){ .nr_weights = pair->sides[0]->nr_sums + pair->sides[1]->nr_sums,
			       .pair = pair,
			       .firsts = g_hash_table_new(NULL, NULL) };
	grow(tree, pair->sides[1], TREE_OF_CALLEES);
	for (size_t i = 0; i < pair->sides[0]->stacks->len; i++)
		add_earlier_stack(tree, pair->sides[0]->stacks->pdata[i]);
}

void tree_free(struct tree *tree)
{
	g_clear_pointer(&tree->firsts, g_hash_table_unref);
	g_hash_table_unref(tree->known);
	g_ptr_array_unref(tree->branches);
}
