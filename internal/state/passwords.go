package state

import "os"

// passwordsName holds a file for each user that has a password.
const passwordsName = "passwords"

// Passwords reads each user's password, by name. A file that is empty or cannot be read is left out.
func (f *Folder) Passwords() map[string]string {
	passwords := map[string]string{}
	entries, _ := os.ReadDir(f.Path(passwordsName))
	for _, entry := range entries {
		password := f.readText(passwordsName, entry.Name())
		if password != "" && checkName(entry.Name()) == nil {
			passwords[entry.Name()] = password
		}
	}
	return passwords
}

func (f *Folder) SavePassword(user, password string) error {
	if err := checkName(user); err != nil {
		return err
	}
	if err := f.create(passwordsName); err != nil {
		return err
	}
	return WriteFile(f.Path(passwordsName, user), []byte(password+"\n"), 0o600)
}

// DropPassword deletes a user's password, if there is one.
func (f *Folder) DropPassword(user string) error {
	if err := checkName(user); err != nil {
		return err
	}
	return removeIfPresent(f.Path(passwordsName, user))
}
