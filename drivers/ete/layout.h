/* SPDX-License-Identifier: GPL-2.0 */
/* Where the files that address filters name are mapped in a task. */
#ifndef ETE_LAYOUT_H
#define ETE_LAYOUT_H

#include <linux/types.h>

struct inode;
struct mm_struct;

/* Enough for a list of filters and the one that it replaces. */
#define ETE_MAX_FILES	 16
#define ETE_MAX_MAPPINGS 16

/* Newest first, and then NULL. An inode is only ever compared, so no reference is held. */
struct ete_files {
	const struct inode *inode[ETE_MAX_FILES];
};

/**
 * struct ete_mapping - one copy of a file's code
 * @file:	the file
 * @backing:	on overlayfs the one underneath, and otherwise the same
 * @bias:	an address less its offset in the file
 * @start:	its first address
 * @end:	the address after its last
 * @anchor:	an address in the data of the same copy, or 0
 * @anchor_bias: like @bias, for @anchor
 */
struct ete_mapping {
	const struct inode *file;
	const struct inode *backing;
	unsigned long bias;
	unsigned long start;
	unsigned long end;
	unsigned long anchor;
	unsigned long anchor_bias;
};

/**
 * struct ete_layout - the result of a search through a memory map
 * @files:	what was looked for
 * @mappings:	what was found
 * @count:	how many of them
 * @overflow:	there were more
 */
struct ete_layout {
	struct ete_files files;
	struct ete_mapping mappings[ETE_MAX_MAPPINGS];
	unsigned int count;
	bool overflow;
};

bool ete_files_have(const struct ete_files *files, const struct inode *file);
void ete_files_add(struct ete_files *files, const struct inode *file);
void ete_layout_scan(struct ete_layout *layout, struct mm_struct *mm);

#endif
