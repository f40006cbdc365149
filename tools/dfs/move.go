package dfs

func mv(c *command, args []string) error {
	operands, last := splitDestination(args)
	to, err := c.destination(last, remote)
	if err != nil {
		return err
	}
	sources, err := c.collect(operands)
	if err == nil {
		err = c.checkDestination(to, len(sources), false)
	}
	for ; err == nil && len(sources) > 0; sources = sources[1:] {
		err = c.tolerate(c.rename(sources[0], to))
	}
	return err
}

func (c *command) rename(source, to item) error {
	if err := source.needExisting(); err != nil {
		return err
	}
	if source.FS != to.FS {
		return source.error(otherFileSystem)
	}
	target, err := c.targetOf(source, to)
	switch {
	case err != nil:
		return err
	case target.exists:
		return target.error(exists)
	}
	return source.FS.Rename(c.ctx, source.Name, target.Name, false)
}
