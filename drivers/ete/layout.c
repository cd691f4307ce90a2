// SPDX-License-Identifier: GPL-2.0
/* Searching a memory map for the files that address filters name. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/xarray.h>

#include "compat.h"
#include "layout.h"

bool ete_files_have(const struct ete_files *files, const struct inode *file)
{
	for (int i = 0; i < ETE_MAX_FILES && files->inode[i]; i++)
		if (files->inode[i] == file)
			return true;
	return false;
}

/* Moves @file to the front. If it is new and there is no room, the oldest goes. */
void ete_files_add(struct ete_files *files, const struct inode *file)
{
	const struct inode *moving = file;

	for (int i = 0; i < ETE_MAX_FILES && moving; i++) {
		swap(files->inode[i], moving);
		if (moving == file)
			break;
	}
}

/* On overlayfs the mapped file is the one underneath, and a filter may have named either. */
static const struct inode *named_file(const struct ete_layout *layout, struct vm_area_struct *vma)
{
	/* A fork() that fails halfway marks the spot in the map with a zero entry. */
	if (!vma || xa_is_zero(vma) || !vma->vm_file)
		return NULL;
	if (ete_files_have(&layout->files, compat_user_inode(vma->vm_file)) ||
	    ete_files_have(&layout->files, file_inode(vma->vm_file)))
		return compat_user_inode(vma->vm_file);
	return NULL;
}

static unsigned long bias_of(const struct vm_area_struct *vma)
{
	return vma->vm_start - (vma->vm_pgoff << PAGE_SHIFT);
}

/*
 * A program may put a copy of its text in the text's place, to have it in huge pages. So code
 * counts as being there for as long as its data is, unless another part of the file has taken over.
 */
static bool still_loaded(const struct ete_layout *layout, const struct ete_mapping *mapping,
			 struct mm_struct *mm)
{
	VMA_ITERATOR(vmi, mm, mapping->start);
	struct vm_area_struct *vma = mapping->anchor ? vma_lookup(mm, mapping->anchor) : NULL;

	if (named_file(layout, vma) != mapping->file || bias_of(vma) != mapping->anchor_bias)
		return false;
	for_each_vma_range(vmi, vma, mapping->end)
		if (named_file(layout, vma) == mapping->file && bias_of(vma) != mapping->bias)
			return false;
	return true;
}

/* mprotect() splits code into several areas, which all have the same bias. */
static struct ete_mapping *note_code(struct ete_layout *layout, const struct inode *file,
				     const struct vm_area_struct *vma)
{
	struct ete_mapping *mapping = layout->mappings;

	for (; mapping < layout->mappings + layout->count; mapping++) {
		if (mapping->file == file && mapping->bias == bias_of(vma)) {
			mapping->start = min(mapping->start, vma->vm_start);
			mapping->end = max(mapping->end, vma->vm_end);
			return mapping;
		}
	}
	if (layout->count == ETE_MAX_MAPPINGS) {
		layout->overflow = true;
		return NULL;
	}
	layout->count++;
	*mapping = (struct ete_mapping){
		.file = file,
		.backing = file_inode(vma->vm_file),
		.bias = bias_of(vma),
		.start = vma->vm_start,
		.end = vma->vm_end,
	};
	return mapping;
}

/* Brings @layout up to date with @mm, whose mmap lock is held. Does not sleep. */
void ete_layout_scan(struct ete_layout *layout, struct mm_struct *mm)
{
	VMA_ITERATOR(vmi, mm, 0);
	struct ete_mapping *code = NULL;
	struct vm_area_struct *vma;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < layout->count; i++)
		if (still_loaded(layout, &layout->mappings[i], mm))
			layout->mappings[kept++] = layout->mappings[i];
	layout->count = kept;
	layout->overflow = false;

	for_each_vma(vmi, vma) {
		const struct inode *file = named_file(layout, vma);

		if (file && vma->vm_flags & VM_EXEC) {
			code = note_code(layout, file, vma);
		} else if (code && code->file == file && !code->anchor) {
			code->anchor = vma->vm_start;
			code->anchor_bias = bias_of(vma);
		}
	}
}
